"""Makes a topics set with the size and the class counts of Greek Legal Code, for times and memory but not for scores.

    python3 tests/bench/glc_shape.py GAZETTE OUT

The documents are consecutive pieces of the gazette, and neighbours share their labels, so that there is something to
learn.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from act_topics import TURNS, Article, body, folders, write

DOCUMENTS, VOLUMES, CHAPTERS, SUBJECTS = 47_563, 47, 389, 2_285
# Makes about 340 MB.
CHARACTERS = 4_100


def pieces(gazette: Path) -> Iterator[str]:
    for issue in sorted(gazette.rglob("FEK-*.md"), key=lambda path: path.name):
        text = body(issue)
        yield from (text[start : start + CHARACTERS] for start in range(0, len(text) - CHARACTERS, CHARACTERS))


if __name__ == "__main__":
    gazette, out = folders(__doc__)
    splits: dict[str, list[Article]] = {name: [] for name in TURNS}
    for place, text in enumerate(islice(pieces(gazette), DOCUMENTS)):
        subject = place * SUBJECTS // DOCUMENTS
        chapter = subject * CHAPTERS // SUBJECTS
        labels = (f"volume {chapter * VOLUMES // CHAPTERS}", f"chapter {chapter}", f"subject {subject}")
        splits[TURNS[place % len(TURNS)]].append(Article(text, *labels))
    write(splits, out)
