"""How often a word that the tokenizer splits is among five guesses: `<word>`, against filling masks one by one.

    python tests/bench/whole_words.py target/release/nomolab MODEL_FOLDER CORPUS_FOLDER [--words 500]

The baselines run in Transformers, and are told how many tokens the word has; `<word>` is not.
"""

import argparse
import json
import random
import subprocess
from collections import Counter
from pathlib import Path

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

# Words on each side of the hidden one.
CONTEXT = 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("binary", "model", "corpus"):
        parser.add_argument(name)
    parser.add_argument("--words", type=int, default=500)
    given = parser.parse_args()
    tokenizer, model = AutoTokenizer.from_pretrained(given.model), AutoModelForMaskedLM.from_pretrained(given.model)
    texts = [path.read_text().split("\n---\n", 1)[-1] for path in sorted(Path(given.corpus).iterdir())]
    words = [word for text in texts for word in text.split()]
    mask, reach = tokenizer.mask_token_id, tokenizer.model_max_length // 2 - 4
    head = model.lm_head if hasattr(model, "lm_head") else torch.nn.Sequential(model.head, model.decoder)

    def encode(text: str) -> list[int]:
        return tokenizer(text, add_special_tokens=False).input_ids

    @torch.inference_mode()
    def one_by_one(before: list[int], length: int, after: list[int]) -> list[list[int]]:
        """The five best first tokens, each followed by the best token for the next mask, and so on."""
        start, guesses = 1 + len(before), [[]]
        for place in range(length):
            rows = [[tokenizer.cls_token_id, *before, *guess, *[mask] * (length - place), *after] for guess in guesses]
            hidden = model.base_model(torch.tensor([[*row, tokenizer.sep_token_id] for row in rows]))[0]
            best = head(hidden[:, start + place]).topk(1 if place else 5).indices.tolist()
            guesses = [[*guess, token] for guess, tokens in zip(guesses, best, strict=True) for token in tokens]
        return guesses

    chooser, seen, hits, lengths = random.Random(0), Counter[str](), Counter[tuple[str, str]](), Counter[int]()
    while seen["split"] < given.words:
        place = chooser.randrange(CONTEXT, len(words) - CONTEXT)
        word, ids = words[place], encode(words[place])
        kind = "split" if len(ids) > 1 else "whole"
        lengths[len(ids)] += word.isalpha()
        if not word.isalpha() or seen[kind] >= given.words:
            continue
        seen[kind] += 1
        before, after = " ".join(words[place - CONTEXT : place]), " ".join(words[place + 1 : place + 1 + CONTEXT])
        command = [given.binary, "fill", "-", "--model", given.model, "--json"]
        answer = subprocess.run(command, input=f"{before} <word> {after}", capture_output=True, text=True, check=True)
        candidates = json.loads(answer.stdout)["masks"][0]["candidates"]
        hits[kind, "<word>"] += ids in [encode(candidate["text"]) for candidate in candidates]
        guesses = one_by_one(encode(before)[-reach:], len(ids), encode(after)[:reach])
        hits[kind, "one by one, given the length"] += ids in guesses
    print("words by their tokens:", {length: count for length, count in sorted(lengths.items()) if count})
    for (kind, method), count in sorted(hits.items()):
        print(f"{kind} words ({seen[kind]}), {method}: top-5 accuracy {100 * count / seen[kind]:.1f}%")


if __name__ == "__main__":
    main()
