"""Check that `nomolab score` gives seqeval's figures for two CoNLL files or folders with IOB tags."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

FIELDS = {"precision": "precision", "recall": "recall", "f1": "f1-score", "support": "support"}
AVERAGES = ("micro", "macro", "weighted")
TOLERANCE = 1e-12

Rows = dict[str, dict[str, float]]


def read_tags(path: Path) -> list[list[str]]:
    sentences: list[list[str]] = []
    for file in sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]:
        sentences.append([])
        for line in file.read_text(encoding="utf-8-sig").split("\n"):
            if line.strip() and not line.startswith("-DOCSTART-"):
                sentences[-1].append(line.split()[-1])
            else:
                sentences.append([])
    return [sentence for sentence in sentences if sentence]


def seqeval_rows(gold: Path, predicted: Path, *, strict: bool) -> Rows:
    options = {"mode": "strict", "scheme": IOB2} if strict else {}
    report = classification_report(read_tags(gold), read_tags(predicted), output_dict=True, zero_division=0, **options)
    return {name: {ours: float(row[theirs]) for ours, theirs in FIELDS.items()} for name, row in report.items()}


def nomolab_rows(binary: str, gold: Path, predicted: Path, *, strict: bool) -> Rows:
    command = [binary, "score", str(gold), str(predicted), "--json", *(["--strict"] if strict else [])]
    scores = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return scores["labels"] | {f"{name} avg": scores[name] for name in AVERAGES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", type=Path)
    parser.add_argument("predicted", type=Path)
    parser.add_argument("--strict", action="store_true", help="read the tags as strict IOB2")
    parser.add_argument("--nomolab", default="target/release/nomolab", help="the binary to check")
    arguments = parser.parse_args()

    expected = seqeval_rows(arguments.gold, arguments.predicted, strict=arguments.strict)
    found = nomolab_rows(arguments.nomolab, arguments.gold, arguments.predicted, strict=arguments.strict)
    if expected.keys() != found.keys():
        sys.exit(f"rows differ: seqeval has {sorted(expected)}, nomolab has {sorted(found)}")
    differences = [
        (abs(found[name][field] - row[field]), name, field) for name, row in expected.items() for field in row
    ]
    difference, name, field = max(differences)
    if difference > TOLERANCE:
        sys.exit(f"{field} of {name}: seqeval gives {expected[name][field]}, nomolab {found[name][field]}")
    print(f"{len(found)} rows agree to {difference:.1e}; micro-F1 {found['micro avg']['f1']:.4f}")


if __name__ == "__main__":
    main()
