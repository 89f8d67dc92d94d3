"""How well a set's labels agree with themselves, on sentences that it holds in more than one file.

    python tests/bench/label_agreement.py NER

NER is a folder of CoNLL files. Each copy of a sentence is scored against its copy in the file before, by seqeval.
"""

import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from seqeval.metrics import f1_score

# Shorter sentences are often fragments, whose labels depend on their neighbours.
LEAST_WORDS = 8


def main() -> None:
    copies: dict[tuple[str, ...], dict[Path, list[str]]] = defaultdict(dict)
    for path in sorted(path for path in Path(sys.argv[1]).rglob("*") if path.is_file()):
        for sentence in path.read_text().split("\n\n"):
            rows = [line.split() for line in sentence.splitlines() if line.strip()]
            if len(rows) >= LEAST_WORDS:
                copies[tuple(row[0] for row in rows)].setdefault(path, [row[-1] for row in rows])
    pairs = [pair for files in copies.values() for pair in pairwise(files.values())]
    first, second = (list(side) for side in zip(*pairs, strict=True))
    print(f"{len(pairs)} pairs, F1 {100 * f1_score(first, second):.1f}")


if __name__ == "__main__":
    main()
