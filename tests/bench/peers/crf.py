"""A CRF on word and shape features: the entity score that needs no pretraining. A step is an iteration of L-BFGS."""

import re
import tempfile

import pycrfsuite
from seqeval.metrics import f1_score

import conll
from peers import Options

# Words on each side that a word's features describe.
REACH = 2


def shape(word: str) -> str:
    """`Α΄102` is `X΄d`."""
    kinds = ("d" if c.isdigit() else "X" if c.isupper() else "x" if c.islower() else c for c in word)
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))


def features(words: list[str]) -> list[list[str]]:
    described = [(word.lower(), shape(word)) for word in words]
    rows = []
    for place, (word, _) in enumerate(described):
        row = ["bias", f"prefix={word[:4]}", f"suffix={word[-3:]}"]
        for other in range(max(0, place - REACH), min(len(words), place + REACH + 1)):
            row += [f"word{other - place}={described[other][0]}", f"shape{other - place}={described[other][1]}"]
        rows.append(row)
    return rows


def measure(options: Options) -> dict[str, float]:
    trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": options.steps}, verbose=False)
    for sentence in conll.read(options.data / "train"):
        trainer.append(features(sentence.words), sentence.tags)
    tagger, figures = pycrfsuite.Tagger(), {}
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(f"{folder}/crf")
        tagger.open(f"{folder}/crf")
    for split in ("dev", "test"):
        sentences = conll.read(options.data / split)
        found = [tagger.tag(features(sentence.words)) for sentence in sentences]
        figures[f"{split}_micro_f1"] = float(f1_score([sentence.tags for sentence in sentences], found))
    return figures
