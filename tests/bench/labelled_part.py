"""What a tagger's score loses to files whose labels stop early.

    python tests/bench/labelled_part.py SPLIT_FOLDER PREDICTIONS

PREDICTIONS is from `nomolab eval --predictions`. seqeval scores all of it, and then each file up to its last entity.
"""

import sys
from pathlib import Path

from seqeval.metrics import f1_score, precision_score, recall_score

import conll


def main() -> None:
    predicted, whole, labelled = iter(conll.read(Path(sys.argv[2]))), [], []
    for path in conll.files(Path(sys.argv[1])):
        pairs = [(gold.tags, next(predicted).tags) for gold in conll.read(path)]
        end = max((place + 1 for place, (gold, _) in enumerate(pairs) if set(gold) != {"O"}), default=0)
        whole += pairs
        labelled += pairs[:end]
    for name, pairs in (("whole", whole), ("up to each file's last entity", labelled)):
        gold, found = (list(side) for side in zip(*pairs, strict=True))
        precision, recall, f1 = (100 * score(gold, found) for score in (precision_score, recall_score, f1_score))
        print(f"{name}: {sum(map(len, gold)):,} words, precision {precision:.1f}, recall {recall:.1f}, F1 {f1:.1f}")


if __name__ == "__main__":
    main()
