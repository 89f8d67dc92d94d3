"""Scores a tagger on CoNLL files as they are, and with commas, brackets and quotes inserted at random.

python3 tests/bench/punctuation.py target/release/nomolab TAGGER greek-legal-ner/dev
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

Sentence = list[tuple[str, str]]
# Of the gazette's words, 4.7% are followed by a comma, 3.5% by an opening bracket and 0.4% by an opening quote.
COMMAS, BRACKETS, QUOTES = 0.047, 0.035, 0.004


def punctuated(sentence: Sentence, chance: random.Random) -> Sentence:
    """A pair of marks lies wholly inside an entity or wholly outside, so that gold entities stay balanced."""
    tags = [tag for _, tag in sentence] + ["O"]
    # For each gap, the first word of the entity that it lies in.
    owners: list[int | None] = [None]
    for gap in range(1, len(tags)):
        is_inside = tags[gap].startswith("I-") and tags[gap - 1][2:] == tags[gap][2:]
        owners.append((gap - 1 if owners[-1] is None else owners[-1]) if is_inside else None)
    marks: list[list[str]] = [[] for _ in tags]
    free = 0
    for gap in range(len(sentence)):
        draw = chance.random()
        ends = [end for end in range(gap + 1, min(gap + 7, len(tags))) if owners[end] == owners[gap]]
        if gap and draw < COMMAS:
            marks[gap].append(",")
        elif gap >= free and ends and draw > 1 - BRACKETS - QUOTES:
            opening, closing = "«»" if draw > 1 - QUOTES else "()"
            free = chance.choice(ends)
            marks[gap].append(opening)
            marks[free].append(closing)
    result: Sentence = []
    for gap, tag in enumerate(tags):
        result += [(mark, "O" if owners[gap] is None else tag) for mark in marks[gap]] + sentence[gap : gap + 1]
    return result


def main(binary: str, model: str, data: str) -> None:
    def score(path: str | Path) -> float:
        output = subprocess.run([binary, "eval", path, "--model", model, "--json"], capture_output=True, check=True)
        return 100 * json.loads(output.stdout)["micro"]["f1"]

    with tempfile.TemporaryDirectory() as folder:
        plain, marked = Path(folder, "plain.jsonl"), Path(folder, "marked.jsonl")
        subprocess.run([binary, "data", "convert", data, plain], capture_output=True, check=True)
        chance = random.Random(1)
        with marked.open("w") as out:
            for line in plain.read_text().splitlines():
                row = json.loads(line)
                sentence = list(zip(row["words"], row["tags"], strict=True))
                row["words"], row["tags"] = zip(*punctuated(sentence, chance), strict=True)
                print(json.dumps(row), file=out)
        print(f"micro-F1 plain {score(plain):.2f}, punctuated {score(marked):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
