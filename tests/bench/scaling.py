"""Runs each command on an input of a usual size and of ten times that, and prints CPU seconds and peak memory.

    python tests/bench/scaling.py target/release/nomolab GAZETTE NER TOPICS [--only tag,score] [--times 10]

GAZETTE, NER and TOPICS are the folders of the gazette, of `greek-legal-ner` and of a topics set in JSONL with the
levels volume, chapter and subject. Models are of size tiny, so that what grows with the input shows. It exits with 1 if
a command grows faster than its input. Other work on the machine matters little.
"""

import argparse
import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

# Caches and hash tables make ten times the input cost somewhat more than ten times as much.
SLACK = 1.5
# Shorter times are mostly noise.
LEAST_SECONDS = 0.02
ONE_STEP = "--steps 1 --plain"
# A name, what the usual input is, and the command. `{}` is the folder of the input.
COMMANDS = [
    ("tokenizer train", "5 MB", "tokenizer train {}/corpus --vocab-size 8000 --out {}/tokenizer"),
    ("vectors", "5 MB, one epoch", "vectors {}/corpus --epochs 1 --out {}/words.bin"),
    ("pretrain", "5 MB", f"pretrain {{}}/corpus --size tiny --name {{}}-masked {ONE_STEP}"),
    ("train ner", "1,000 sentences", f"train ner {{}}/entities --model masked --name {{}}-tagger {ONE_STEP}"),
    (
        "train topics",
        "500 documents",
        f"train topics {{}}/topics --model masked --level all --name {{}}-topics {ONE_STEP}",
    ),
    ("train topics, svm", "500 documents", "train topics {}/topics --method svm --level volume --name {}-svm"),
    ("train topics, xgboost", "500 documents", f"train topics {{}}/topics --method xgboost --name {{}}-xgb {ONE_STEP}"),
    ("train topics, bigru", "500 documents", f"train topics {{}}/topics --method bigru-att --name {{}}-gru {ONE_STEP}"),
    ("tokenize", "200 KB", "tokenize - --model masked < {}/text.txt"),
    ("fill", "5 masks in 400 bytes", "fill - --model masked < {}/masks.txt"),
    ("tag", "200 KB", "tag {}/text.txt --model tagger"),
    ("tag, one line", "200 KB with no stops", "tag {}/line.txt --model tagger"),
    ("classify", "100 documents", "classify {}/topics/dev.jsonl --model classifier"),
    ("eval masked", "200 KB", "eval {}/text.txt --model masked"),
    ("eval ner", "1,000 sentences", "eval {}/entities/train.conll --model tagger"),
    ("eval topics", "100 documents", "eval {}/topics/dev.jsonl --model classifier"),
    ("score", "1,000 sentences", "score {}/entities/train.conll {}/entities/train.conll"),
    ("data stats, corpus", "5 MB", "data stats {}/corpus"),
    ("data stats, entities", "1,000 sentences", "data stats {}/entities"),
    ("data stats, topics", "500 documents", "data stats {}/topics"),
    ("data convert to spans", "1,000 sentences", "data convert {}/entities {}/spans --to spans"),
    ("data convert from spans", "1,000 sentences", "data convert {}/spans {}/from-spans --to conll"),
    ("data convert to brat", "1,000 sentences", "data convert {}/entities {}/brat --to brat"),
    ("data convert from brat", "1,000 sentences", "data convert {}/brat {}/from-brat --to conll"),
    ("data convert to csv", "500 documents", "data convert {}/topics {}/csv --to csv"),
    ("data curate", "1,000 acts", "data curate {}/volume.txt --out {}/curated"),
    ("report", "20,000 steps", "report long --sessions {}/long --out {}/report"),
    ("export", "20,000 steps", "export long --sessions {}/long --out {}/export"),
    ("runs", "20 runs", "runs --sessions {}/many"),
]


def measure(binary: Path, folder: Path, command: str, threads: int = 1) -> tuple[float, float]:
    """CPU seconds and megabytes. GNU time starts the command, since a child of Python would inherit its peak."""
    line = f"exec /usr/bin/time -f %M -o peak {shlex.quote(str(binary))} {command} > /dev/null 2> log"
    environment = os.environ | {"NOMOLAB_SESSIONS": "sessions", "RAYON_NUM_THREADS": str(threads)}
    _, status, usage = os.wait4(subprocess.Popen(line, shell=True, cwd=folder, env=environment).pid, 0)
    if status:
        sys.exit(f"nomolab {command} failed:\n{(folder / 'log').read_text()}")
    return usage.ru_utime + usage.ru_stime, int((folder / "peak").read_text()) / 1024


def write(path: Path, parts: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines(parts)


def first(count: int, items: Iterable[str]) -> Iterable[str]:
    return itertools.islice(itertools.cycle(items), count)


def volume(acts: int, words: list[str]) -> Iterable[str]:
    yield "ΤΟΜΟΣ\n1\nΦΟΡΟΙ\nΚΕΦΑΛΑΙΟ\nΑ\nΑΜΕΣΟΙ\n"
    for act in range(acts):
        if act % 20 == 0:
            yield f"ΘΕΜΑ\nα\nΦΟΡΟΣ {act}\n"
        body = " ".join(words[act * 20 % len(words) :][:200])
        yield f"{act % 20 + 1}. ΝΟΜΟΣ υπ’ αριθ. {act // 100 + 1}\nτης 1/2 Μαΐου {1900 + act % 100}\nΆρθρο 1\n{body}\n"


def write_inputs(folder: Path, scale: int, options: argparse.Namespace) -> None:
    (folder / "corpus").mkdir(parents=True)
    size = 0
    for file in sorted((options.gazette / "train").iterdir()):
        if size < 5e6 * scale:
            size += file.stat().st_size
            (folder / "corpus" / file.name).symlink_to(file.resolve())
    files = sorted((options.ner / "train").iterdir())
    sentences = [f"{text.strip()}\n\n" for file in files for text in file.read_text().split("\n\n") if text.strip()]
    write(folder / "entities/train.conll", first(1000 * scale, sentences))
    write(folder / "entities/dev.conll", first(100 * scale, sentences))
    with (options.topics / "train.jsonl").open() as lines:
        documents = list(lines)
    write(folder / "topics/train.jsonl", first(500 * scale, documents))
    write(folder / "topics/dev.jsonl", first(100 * scale, documents[:500]))
    words = [line.split()[0] for sentence in sentences for line in sentence.splitlines() if line.strip()]
    plain = [word for word in words[:20_000] if word.isalpha() and word.islower()]
    write(folder / "text.txt", (f"{word} " for word in first(20_000 * scale, words)))
    write(folder / "line.txt", (f"{word} " for word in first(16_000 * scale, plain)))
    write(folder / "masks.txt", ["Με απόφαση του <mask> Οικονομικών ορίζεται το ποσό. "] * 5 * scale)
    write(folder / "volume.txt", volume(1000 * scale, plain))


def write_runs(folder: Path, scale: int, run: Path) -> None:
    """Many copies of a run of one step, and one whose journal repeats that step."""
    for number in range(20 * scale):
        shutil.copytree(run, folder / f"many/run-{number}", copy_function=os.link)
    shutil.copytree(run, folder / "long/long")
    lines = []
    for line in (run / "events.jsonl").read_text().splitlines():
        event = json.loads(line)
        steps = range(1, 20_000 * scale + 1) if "step" in event else []
        lines += [json.dumps(event | {"step": event["step"] | {"step": step}}) for step in steps] or [line]
    write(folder / "long/long/events.jsonl", (f"{line}\n" for line in lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("binary", "gazette", "ner", "topics"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", default="", help="the starts of the commands' names, with commas between")
    parser.add_argument("--times", type=int, default=10)
    options = parser.parse_args()
    binary, scales, too_steep = options.binary.resolve(), {"usual": 1, "large": options.times}, []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, scale in scales.items():
            write_inputs(folder / name, scale, options)
        for command in (
            "pretrain usual/corpus --size tiny --name masked",
            "train ner usual/entities --model masked --name tagger",
            "train topics usual/topics --model masked --level all --name classifier",
        ):
            measure(binary, folder, f"{command} {ONE_STEP}")
        for name, scale in scales.items():
            write_runs(folder / name, scale, folder / "sessions/tagger")
        print(f"| command | usual input | CPU seconds | at {options.times}x | MB | at {options.times}x |")
        print("| --- " * 6 + "|")
        for name, usual, command in COMMANDS:
            if name.startswith(tuple(options.only.split(","))):
                (seconds, memory), (longer, larger) = (
                    measure(binary, folder, command.replace("{}", s)) for s in scales
                )
                print(
                    f"| `{name}` | {usual} | {seconds:.2f} | {longer:.2f} | {memory:.0f} | {larger:.0f} |", flush=True
                )
                if max(longer / max(seconds, LEAST_SECONDS), larger / memory) > SLACK * options.times:
                    too_steep.append(name)
    if too_steep:
        sys.exit(f"these grow faster than their input: {', '.join(too_steep)}")


if __name__ == "__main__":
    main()
