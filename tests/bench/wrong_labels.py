"""How many of the first 200 suspects of `nomolab review` are errors that were put there, beside cleanlab's ranking.

    python tests/bench/wrong_labels.py target/release/nomolab TAGGER NER_DEV [--relabelled GLN_V2]

TAGGER is a run or a folder that has not been trained on NER_DEV, a folder of CoNLL files. Only the part of each file up
to its last entity is used. A tenth of its entities are erased, retyped or shifted, a third each. cleanlab ranks the
same model's probabilities, which Transformers computes. With GLN_V2, it also counts the first 200 suspects of the
unspoilt data that this second labelling of the same text confirms.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cleanlab.token_classification.filter import find_label_issues
from cleanlab.token_classification.rank import get_label_quality_scores
from seqeval.metrics.sequence_labeling import get_entities
from transformers import AutoModelForTokenClassification, AutoTokenizer

import conll

FIRST = 200
SHARE = 0.1
# A sentence's place, and a word's in it.
Place = tuple[int, int]


def labelled_part(folder: Path) -> Iterator[conll.Sentence]:
    for file in conll.files(folder):
        sentences = conll.read(file)
        last = max((at for at, it in enumerate(sentences) if set(it.tags) != {"O"}), default=-1)
        yield from (sentence for sentence in sentences[: last + 1] if len(sentence.words) <= 60)


def spoil(sentences: list[conll.Sentence]) -> list[set[Place]]:
    """Changes the tags in place, and returns the words of each entity that was changed, as it was and as it is."""
    draw, errors = random.Random(1), []
    types = sorted({kind for sentence in sentences for kind, *_ in get_entities(sentence.tags)})
    for place, (_, tags) in enumerate(sentences):
        for kind, first, last in (entity for entity in get_entities(tags) if draw.random() < SHARE):
            words, how = set(range(first, last + 1)), draw.choice(["erase", "retype", "shift"])
            tags[first : last + 1] = ["O"] * len(words)
            if how == "retype":
                kind = draw.choice([other for other in types if other != kind])
            elif how == "shift":
                last += 1 if tags[last + 1 : last + 2] == ["O"] and (first == last or draw.random() < 0.5) else -1
            if how != "erase" and first <= last:
                tags[first : last + 1] = [f"B-{kind}"] + [f"I-{kind}"] * (last - first)
            errors.append({(place, word) for word in words | set(range(first, last + 1))})
    return errors


def review(binary: str, model: str, sentences: list[conll.Sentence]) -> list[tuple[set[Place], Any]]:
    """Each suspect's words, and its JSON."""
    places = [(at, word) for at, sentence in enumerate(sentences) for word in range(len(sentence.words) + 1)]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "labels.conll")
        file.write_text("\n".join("".join(f"{w}\t{t}\n" for w, t in zip(*it, strict=True)) for it in sentences))
        done = subprocess.run([binary, "review", file, "--model", model, "--json"], capture_output=True, check=True)
    found = []
    for suspect in json.loads(done.stdout)["suspects"]:
        (at, word), words = places[suspect["line"] - 1], suspect["text"].split(" ")
        starts = range(word, max(word - len(words), -1), -1)
        start = next(start for start in starts if sentences[at].words[start : start + len(words)] == words)
        found.append(({(at, own) for own in range(start, start + len(words))}, suspect))
    return found


def by_cleanlab(model: str, sentences: list[conll.Sentence]) -> dict[str, list[set[Place]]]:
    tokenizer, tagger = AutoTokenizer.from_pretrained(model), AutoModelForTokenClassification.from_pretrained(model)
    chances = []
    for sentence in sentences:
        tokens = tokenizer(sentence.words, is_split_into_words=True, return_tensors="pt")
        with torch.inference_mode():
            rows = tagger(**tokens).logits[0].softmax(-1).numpy()
        owners = tokens.word_ids()
        chances.append(rows[[owners.index(word) if word in owners else 0 for word in range(len(sentence.words))]])
    labels = [[tagger.config.label2id[tag] for tag in sentence.tags] for sentence in sentences]
    scores, of_words = get_label_quality_scores(labels, chances)
    worst = [{(int(at), int(np.argmin(of_words[at])))} for at in np.argsort(scores)]
    flagged = [(int(at), int(word)) for at, word in find_label_issues(labels, chances)]
    # Flagged words in a row are one suspect, as they are to whoever reviews them.
    starts: dict[Place, Place] = {}
    every = set(flagged)
    for at, word in sorted(flagged):
        starts[at, word] = starts[at, word - 1] if (at, word - 1) in every else (at, word)
    words = [{place for place in every if starts[place] == start} for start in dict.fromkeys(map(starts.get, flagged))]
    return {"cleanlab, the worst word of each sentence": worst, "cleanlab, find_label_issues": words}


def precision(suspects: list[set[Place]], errors: list[set[Place]]) -> str:
    hits = [next((at for at, words in enumerate(errors) if words & suspect), None) for suspect in suspects[:FIRST]]
    found = [hit for hit in hits if hit is not None]
    return f"{len(found) / FIRST:.1%} of the first {FIRST}, in {len(set(found))} different entities"


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def confirmed(suspects: list[tuple[set[Place], Any]], sentences: list[conll.Sentence], relabelled: Path) -> str:
    """The other labelling has its own punctuation and sentences, so a place is found by the letters around it."""
    text, types = "", []
    for record in map(json.loads, relabelled.read_text().splitlines()):
        own = ["O"] * len(record["text"])
        for entity in record["entities"]:
            own[entity["start_offset"] : entity["end_offset"]] = [entity["label"]] * len(entity["text"])
        text += letters(record["text"])
        types += [kind for kind, letter in zip(own, record["text"], strict=True) if letters(letter)]

    def coarse(kind: str) -> str:
        return "O" if kind == "DATE" else "LOCATION" if kind.startswith("LOCATION") else kind

    verdicts = []
    for words, suspect in suspects[:FIRST]:
        (at, first), sentence = min(words), sentences[min(words)[0]].words
        before, own = letters("".join(sentence[max(first - 5, 0) : first])), letters(suspect["text"])
        start = text.find(before + own + letters("".join(sentences[at].words[first + len(words) :][:5])))
        theirs = [coarse(kind) for kind in types[start + len(before) :][: len(own)]]

        def agreement(side: str, own: str = own, suspect: dict[str, Any] = suspect, theirs: list[str] = theirs) -> int:
            mine = ["O"] * len(own)
            for kind, entity in zip(suspect[side].split(", "), map(letters, suspect["entities"][side]), strict=False):
                mine[own.find(entity) : own.find(entity) + len(entity)] = [coarse(kind)] * len(entity)
            return sum(one == other for one, other in zip(mine, theirs, strict=False))

        lead = agreement("proposed") - agreement("given")
        verdicts.append("not found" if start < 0 else "confirmed" if lead > 0 else "refuted" if lead < 0 else "neither")
    return ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in sorted(set(verdicts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("binary", "tagger", "dev"):
        parser.add_argument(name)
    parser.add_argument("--relabelled", type=Path)
    given = parser.parse_args()
    if given.relabelled:
        whole = conll.read(Path(given.dev))
        print("by the second labelling:", confirmed(review(given.binary, given.tagger, whole), whole, given.relabelled))
    sentences = list(labelled_part(Path(given.dev)))
    errors = spoil(sentences)
    print(f"{len(errors)} entities are spoilt")
    print("nomolab:", precision([words for words, _ in review(given.binary, given.tagger, sentences)], errors))
    folder = given.tagger if Path(given.tagger).is_dir() else f"sessions/{given.tagger}/model"
    for name, suspects in by_cleanlab(folder, sentences).items():
        print(f"{name}:", precision(suspects, errors))


if __name__ == "__main__":
    main()
