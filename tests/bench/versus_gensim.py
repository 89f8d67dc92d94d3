"""Holds `nomolab vectors` against gensim: time, the vectors' neighbours, and each other's files.

    python tests/bench/versus_gensim.py target/release/nomolab GAZETTE/train [--megabytes 40] [--method skip-gram]

Both train with their defaults on an even sample of the folder's files. gensim gets its fastest input, a `corpus_file`
of words that are already folded, and a worker for each core; its time leaves out that file and Python's start.
nomolab's time is the whole command, from raw text. Nothing else should be running.
"""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
import time
import unicodedata
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.word2vec import MAX_WORDS_IN_BATCH

NEIGHBOURS = 10
# The words that are compared, by rank: common enough to have settled, and past the function words.
RANKS = slice(100, 3100)
STEM = 6


def write_corpus(folder: Path, megabytes: int, raw: Path, folded: Path) -> int:
    """The same documents for each side. Returns the number of words."""
    files = sorted(folder.iterdir())
    stride = max(1, round(sum(file.stat().st_size for file in files) / (megabytes * 1e6)))
    total = 0
    with raw.open("w") as documents, folded.open("w") as lines:
        for file in files[::stride]:
            text = file.read_text()
            print(json.dumps({"text": text}, ensure_ascii=False), file=documents)
            plain = re.sub("[\u0300-\u036f\u00ad]", "", unicodedata.normalize("NFKD", text).lower())
            words = re.findall(r"[^\W_\u02b9-\u02bf]+", plain.replace("ς", "σ").replace("\u2206", "δ"))
            total += len(words)
            # gensim drops what is past this many words of a line.
            for start in range(0, len(words), MAX_WORDS_IN_BATCH):
                print(" ".join(words[start : start + MAX_WORDS_IN_BATCH]), file=lines)
    return total


def nomolab(binary: str, *words: object) -> float:
    """The seconds that a command takes."""
    started = time.perf_counter()
    subprocess.run([binary, *map(str, words)], check=True, capture_output=True)
    return time.perf_counter() - started


def gensim(corpus: Path, method: str, seed: int, out: Path) -> tuple[KeyedVectors, float]:
    """nomolab reads the corpus in an order that depends on the seed, so gensim's lines are shuffled by it too."""
    lines = corpus.read_bytes().splitlines(keepends=True)
    random.Random(seed).shuffle(lines)
    corpus.write_bytes(b"".join(lines))
    started, workers = time.perf_counter(), len(os.sched_getaffinity(0))
    vectors = Word2Vec(corpus_file=str(corpus), sg=int(method == "skip-gram"), workers=workers, seed=seed).wv
    vectors.save_word2vec_format(str(out), binary=True)
    return vectors, time.perf_counter() - started


def neighbours(vectors: KeyedVectors, words: list[str]) -> list[set[str]]:
    rows = vectors.get_normed_vectors()[[vectors.key_to_index[word] for word in words]]
    cosines = rows @ rows.T
    np.fill_diagonal(cosines, -1)
    return [{words[index] for index in row} for row in np.argpartition(-cosines, NEIGHBOURS)[:, :NEIGHBOURS]]


def overlap(first: list[set[str]], second: list[set[str]]) -> float:
    return float(np.mean([len(left & right) for left, right in zip(first, second, strict=True)])) / NEIGHBOURS


def inflections_found(words: list[str], nearest: list[set[str]]) -> float:
    """Of the pairs of words that start with the same six letters, the share that are neighbours."""
    stems: dict[str, set[str]] = {}
    for word in words:
        if len(word) > STEM and word.isalpha():
            stems.setdefault(word[:STEM], set()).add(word)
    relatives = [stems[word[:STEM]] - {word} if word in stems.get(word[:STEM], ()) else set() for word in words]
    return sum(len(near & kin) for near, kin in zip(nearest, relatives, strict=True)) / sum(map(len, relatives))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--megabytes", type=int, default=40)
    parser.add_argument("--method", choices=["cbow", "skip-gram"], default="cbow")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        raw, folded = folder / "raw.jsonl", folder / "folded.txt"
        total = write_corpus(options.corpus, options.megabytes, raw, folded)
        train = (options.binary, "vectors", raw, "--method", options.method, "--out")
        seconds = nomolab(*train, folder / "ours.bin")
        first, first_seconds = gensim(folded, options.method, 1, folder / "gensim.bin")
        nomolab(*train, folder / "ours.txt")
        second, second_seconds = gensim(folded, options.method, 2, folder / "gensim.bin")
        ours = KeyedVectors.load_word2vec_format(str(folder / "ours.bin"), binary=True)
        as_text = KeyedVectors.load_word2vec_format(str(folder / "ours.txt"))
    assert ours.index_to_key == as_text.index_to_key and np.array_equal(ours.vectors, as_text.vectors)
    words = first.index_to_key[RANKS]
    near_ours, near_first, near_second = (neighbours(vectors, words) for vectors in (ours, first, second))
    figures = {
        "words": total,
        "vocabulary": {"nomolab": len(ours), "gensim": len(first)},
        "seconds": {"nomolab": seconds, "gensim": min(first_seconds, second_seconds)},
        "neighbours shared with gensim": {
            "nomolab": overlap(near_ours, near_first),
            "gensim with another seed": overlap(near_second, near_first),
        },
        "inflections among neighbours": {
            "nomolab": inflections_found(words, near_ours),
            "gensim": [inflections_found(words, near) for near in (near_first, near_second)],
        },
    }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
