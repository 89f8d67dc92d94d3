"""How well a set's labels agree with themselves, on sentences that it holds in more than one file.

    python tests/bench/label_agreement.py NER

NER is a folder of CoNLL files. Each copy of a sentence is scored against its copy in the file before, by seqeval.
"""

import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from seqeval.metrics import f1_score

import conll

# Shorter sentences are often fragments, whose labels depend on their neighbours.
LEAST_WORDS = 8


def main() -> None:
    copies: dict[tuple[str, ...], dict[Path, list[str]]] = defaultdict(dict)
    for path in conll.files(Path(sys.argv[1])):
        for words, tags in conll.read(path):
            if len(words) >= LEAST_WORDS:
                copies[tuple(words)].setdefault(path, tags)
    pairs = [pair for files in copies.values() for pair in pairwise(files.values())]
    first, second = (list(side) for side in zip(*pairs, strict=True))
    print(f"{len(pairs)} pairs, F1 {100 * f1_score(first, second):.1f}")


if __name__ == "__main__":
    main()
