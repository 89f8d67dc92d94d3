"""Reads CoNLL files, with a word in the first column and its tag in the last."""

from itertools import groupby
from pathlib import Path
from typing import NamedTuple


class Sentence(NamedTuple):
    words: list[str]
    tags: list[str]


def files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.is_file())


def read(path: Path) -> list[Sentence]:
    """The sentences of a file, or of all files in a folder."""
    sentences = []
    for file in files(path):
        rows = ([] if line.startswith("-DOCSTART-") else line.split() for line in file.read_text().splitlines())
        for sentence in (list(group) for has_words, group in groupby(rows, bool) if has_words):
            sentences.append(Sentence([row[0] for row in sentence], [row[-1] for row in sentence]))
    return sentences
