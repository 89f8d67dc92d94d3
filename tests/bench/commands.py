"""Wall time and peak memory of single commands, start-up included: the tables under "Commands" in performance.md.

    python3 tests/bench/commands.py target/release/nomolab GAZETTE NER TOPICS [--glc-shape FOLDER] [--only tag,fill]

FOLDER is made by glc_shape.py. The commands on XLM-R download it first. Nothing else should be running.
"""

import argparse
import tempfile
import time
from pathlib import Path

from act_topics import body
from scaling import ONE_STEP, measure, write, write_runs
from versus_peer import XLM_R

SENTENCE = "Με απόφαση του {} Οικονομικών ορίζεται το ποσό."
# The runs that commands ask, each made when it is first named.
RUNS = {
    "tagger": f"train ner ner {ONE_STEP}",
    "classifier": f"train topics topics --windows 2 {ONE_STEP}",
    "xlm-r-tagger": f"train ner ner --model {XLM_R} {ONE_STEP}",
    "short": "train topics glc-shape --seq-len 32 --windows 1 --steps 20 --plain",
    "glc-svm": "train topics glc-shape --method svm",
}
COMMANDS = [
    "--version",
    "tokenize νόμος",
    "tokenize - --json < text.txt",
    "tokenize - < text.txt",
    f"fill '{SENTENCE.format('<mask>')}'",
    f"fill '{SENTENCE.format('<word>')}'",
    f"fill '{SENTENCE.format('<mask>')}' --model {XLM_R}",
    "tag sentence.txt --model tagger",
    "tag text.txt --model tagger",
    "classify sentence.txt --model classifier",
    "eval ner --split dev --model tagger",
    "eval topics --split dev --model classifier",
    "eval text.txt --model starter",
    "eval ner --split dev --model xlm-r-tagger",
    "score ner/dev ner/dev",
    "data stats ner",
    "export tagger --out export",
    "report long --sessions long --out report",
    "data stats glc-shape",
    "eval glc-shape --split test --model short",
    "classify glc-shape/test.jsonl --model short",
    "classify sentence.txt --model glc-svm",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("binary", "gazette", "ner", "topics", "--glc-shape"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", default="", help="the starts of the commands, with commas between")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def row(command: str) -> None:
            started = time.perf_counter()
            # No threads asked for means one for each core.
            seconds, megabytes = measure(given.binary.resolve(), folder, command, threads=0)
            print(
                f"| `{command}` | {time.perf_counter() - started:.3f} | {seconds:.2f} | {megabytes:.0f} |", flush=True
            )

        def make(run: str) -> None:
            if run in RUNS and not (folder / "sessions" / run).exists():
                row(f"{RUNS[run]} --name {run}")

        for name, target in (("ner", given.ner), ("topics", given.topics), ("glc-shape", given.glc_shape)):
            if target:
                (folder / name).symlink_to(target.resolve())
        write(folder / "text.txt", map(body, sorted((given.gazette / "dev").iterdir())))
        write(folder / "sentence.txt", [SENTENCE.format("Υπουργού")])
        print("| command | seconds | CPU seconds | MB |\n| --- | --- | --- | --- |")
        for command in COMMANDS:
            words = command.split()
            lacks_data = "glc-" in command and not given.glc_shape
            if lacks_data or not command.startswith(tuple(given.only.split(","))):
                continue
            if words[0] == "report":
                make("tagger")
                write_runs(folder, 1, folder / "sessions/tagger")
            for word in words:
                make(word)
            if XLM_R in words:
                measure(given.binary.resolve(), folder, command)
            row(command)


if __name__ == "__main__":
    main()
