"""Check nomolab's tokenizers against Python's `tokenizers` and Transformers, through the real binary.

    python tests/reference/tokenizer_ids.py target/release/nomolab CORPUS_FOLDER [--model FOLDER_OR_HUB_ID]...

For each recipe, training must give the library's vocabulary and merges, and the saved folder must give the same ids in
nomolab, `tokenizers` and Transformers. Each `--model` must give the ids that Transformers gives, and so must small
folders with added tokens and with each kind of `tokenizer_class`.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

from tokenizers import (
    BertWordPieceTokenizer,
    ByteLevelBPETokenizer,
    Tokenizer,
    models,
    normalizers,
    pre_tokenizers,
    trainers,
)
from transformers import AutoTokenizer

SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
HARD_TEXT = (
    "ΦΕΚ Α΄ 87, A’ 87, Α´ 87. του νόμου (Α΄ 98), «περί» NOMOΣ ∆ΗΜΟΣ νόµος NATO COVID-19 KAI TOY THN\n"
    "νομο\u00adθεσία νομοθεσι\u0301α\u0301  Let's test pre-tokenization! ½ 中文 😀"
)


def require(holds: bool, claim: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {claim}")
    print(f"ok: {claim}")


def read_documents(folder: Path, megabytes: float) -> list[str]:
    """The first documents of the folder, without front matter."""
    documents: list[str] = []
    size = 0
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".txt", ".md")):
        documents.append(re.sub(r"\A---\n.*?\n---\n", "", path.read_text(encoding="utf-8"), flags=re.DOTALL))
        size += path.stat().st_size
        if size > megabytes * 1e6:
            break
    return documents


def nomolab_ids(binary: Path, model: str, text: str) -> list[int]:
    command = [str(binary), "tokenize", "-", "--model", model, "--json"]
    output = subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout
    return [token["id"] for token in json.loads(output)["tokens"]]


def train_in_library(documents: list[str], recipe: str, saved: Tokenizer, vocab_size: int) -> Tokenizer:
    library = Tokenizer(models.BPE())
    if recipe == "thesis":  # As the thesis's figure 3.1 has it.
        library.normalizer = normalizers.Sequence([normalizers.NFKD(), normalizers.StripAccents()])
        library.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Punctuation(), pre_tokenizers.ByteLevel()])
    else:
        library.normalizer, library.pre_tokenizer = saved.normalizer, saved.pre_tokenizer
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        min_frequency=2,
        special_tokens=SPECIAL_TOKENS,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    library.train_from_iterator(documents, trainer)
    return library


def check_recipe(binary: Path, documents: list[str], recipe: str, vocab_size: int, text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        corpus, out = Path(folder, "corpus.jsonl"), f"{folder}/tokenizer"
        corpus.write_text("".join(json.dumps({"text": document}) + "\n" for document in documents))
        options = ["--out", out, "--vocab-size", str(vocab_size), "--recipe", recipe]
        subprocess.run([str(binary), "tokenizer", "train", str(corpus), *options], check=True)

        saved = Tokenizer.from_file(f"{out}/tokenizer.json")
        ours, theirs = (
            json.loads(t.to_str())["model"] for t in (saved, train_in_library(documents, recipe, saved, vocab_size))
        )
        require(ours == theirs, f"{recipe}: the library's vocabulary and {len(theirs['merges'])} merges")

        ids, auto = nomolab_ids(binary, out, text), AutoTokenizer.from_pretrained(out)
        require(ids == saved.encode(text, add_special_tokens=False).ids, f"{recipe}: {len(ids)} ids as in tokenizers")
        require([0, *ids, 2] == auto(text, verbose=False).input_ids, f"{recipe}: the same ids in Transformers")
        around_mask = [0, *nomolab_ids(binary, out, "Ο"), 4, *nomolab_ids(binary, out, "ισχύει"), 2]
        require(auto("Ο  <mask>  ισχύει").input_ids == around_mask, f"{recipe}: no space token beside the mask")


def write_layouts(root: Path, documents: list[str]) -> list[str]:
    """Folders as published models have them, with vocabularies learnt from `documents`."""
    bert, roberta = BertWordPieceTokenizer(lowercase=False, strip_accents=False), ByteLevelBPETokenizer()
    bert.train_from_iterator(documents, vocab_size=1000, show_progress=False)
    roberta.train_from_iterator(documents, vocab_size=1000, show_progress=False, special_tokens=SPECIAL_TOKENS)
    folders = []
    for name, library in (("Bert", bert), ("Roberta", roberta)):
        added = {text: library.get_vocab_size() + place for place, text in enumerate(["COVID-19", "του νόμου"])}
        flags = {"lstrip": False, "rstrip": False, "normalized": True, "single_word": False, "special": False}
        decoder = {number: {"content": text, **flags} for text, number in added.items()}
        own = {"tokenizer_class": f"{name}Tokenizer", "do_lower_case": False}
        generic = {"tokenizer_class": "PreTrainedTokenizerFast", "do_lower_case": True, "add_prefix_space": True}
        for layout, config, has_json, has_list in (
            ("added-tokens", own, False, True),
            ("added-in-config", own | {"added_tokens_decoder": decoder}, False, False),
            ("added-beside-json", own, True, True),
            ("prefix-space", own | {"add_prefix_space": True}, True, False),
            ("generic", generic, True, False),
        ):
            folder = root / f"{name}-{layout}"
            folder.mkdir()
            library.save(str(folder / "tokenizer.json")) if has_json else library.save_model(str(folder))
            (folder / "tokenizer_config.json").write_text(json.dumps(config))
            if has_list:
                (folder / "added_tokens.json").write_text(json.dumps(added))
            folders.append(str(folder))
    return folders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--megabytes", type=float, default=4, help="how much of the corpus to train on")
    parser.add_argument("--vocab-size", type=int, default=50264)
    parser.add_argument("--model", action="append", default=[])
    args = parser.parse_args()

    documents = read_documents(args.corpus, args.megabytes)
    text = "\n".join([HARD_TEXT, *documents])[:300_000]
    for recipe in ("thesis", "greek"):
        check_recipe(args.binary, documents, recipe, args.vocab_size, text)
    with tempfile.TemporaryDirectory() as folder:
        for model in [*write_layouts(Path(folder), documents), *args.model]:
            expected = AutoTokenizer.from_pretrained(model)(text, add_special_tokens=False, verbose=False).input_ids
            ids = nomolab_ids(args.binary, model, text)
            require(ids == expected, f"{model}: {len(expected)} ids as in Transformers")


if __name__ == "__main__":
    main()
