"""Times the Python module beside the command and a Transformers pipeline, with the same tagger and texts.

    python tests/bench/module.py TAGGER GAZETTE/dev

The wheel must be installed. The texts are the folder's paragraphs. Nothing else should be running.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import nomolab

SENTENCE = "Με απόφαση του {} Οικονομικών ορίζεται το ποσό."


def median(work: Callable[[], object], repeats: int) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def main() -> None:
    name, folder = sys.argv[1:]
    lines = [line for path in sorted(Path(folder).iterdir()) for line in path.read_text().splitlines()]
    texts = [line for line in lines if 100 < len(line) < 1000 and not line.startswith(("|", "#"))][::6]
    starter, tagger = nomolab.load(), nomolab.load(name)
    for what, work in {
        "tokenize": lambda: starter.tokenize(SENTENCE.format("Υπουργού")),
        "fill": lambda: starter.fill(SENTENCE.format("<mask>")),
        "tag": lambda: tagger.tag(SENTENCE.format("Υπουργού")),
        "cite": lambda: nomolab.cite(SENTENCE.format("ν. 4412/2016")),
    }.items():
        print(f"{what}, one sentence: {1000 * median(work, 201):.2f} ms")

    with tempfile.TemporaryDirectory() as scratch:
        file, command = Path(scratch, "texts.jsonl"), [sys.executable, "-m", "nomolab"]
        file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        tag = [*command, "tag", file, "--model", name, "--json"]
        seconds = {
            "the module": median(lambda: nomolab.load(name).tag(texts), 3),
            "the command": median(lambda: subprocess.run(tag, check=True, capture_output=True), 3),
        }
        subprocess.run([*command, "export", name, "--out", f"{scratch}/model"], check=True, capture_output=True)
        from transformers import pipeline

        pipe = pipeline("token-classification", f"{scratch}/model", aggregation_strategy="first", stride=32)
        for batch in (1, 16):
            seconds[f"a pipeline at batch {batch}"] = median(lambda batch=batch: pipe(texts, batch_size=batch), 1)
    print(f"{len(texts)} paragraphs, {sum(map(len, texts)):,} characters")
    for who, own in seconds.items():
        print(f"{who}: {own:.2f} s, {own / seconds['the module']:.2f} times the module's")


if __name__ == "__main__":
    main()
