"""The share of a tagger's entities that are lost when paragraphs are set in narrow columns, with hyphens.

    python tests/bench/broken_words.py target/release/nomolab MODEL MARKDOWN_FOLDER

Lines are 55 characters wide, as in the gazette. A word is broken before a consonant that starts a syllable.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

WIDTH = 55
VOWELS = "αεηιουωάέήίόύώϊϋΐΰ"
SYLLABLE = re.compile(rf"(?<=\w[{VOWELS}])(?=[βγδζθκλμνξπρστφχψ][{VOWELS}])")


def typeset(paragraph: str, breaks_words: bool) -> str:
    lines = [""]
    for word in paragraph.split(" "):
        room = WIDTH - len(lines[-1]) - 1
        cuts = [found.start() for found in SYLLABLE.finditer(word) if found.start() < room and breaks_words]
        if len(word) <= room or not lines[-1]:
            lines[-1] = f"{lines[-1]} {word}".lstrip()
        elif cuts:
            lines[-1:] = [f"{lines[-1]} {word[: cuts[-1]]}-", word[cuts[-1] :]]
        else:
            lines.append(word)
    return "\n".join(lines)


def entities(binary: str, model: str, texts: list[str]) -> Counter[tuple[int, str, str]]:
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
        file.flush()
        done = subprocess.run([binary, "tag", file.name, "--model", model, "--json"], capture_output=True, check=True)
    answers = enumerate(map(json.loads, done.stdout.splitlines()))
    return Counter((at, it["label"], re.sub(r"[\s-]", "", it["text"])) for at, one in answers for it in one["entities"])


def main() -> None:
    binary, model, folder = sys.argv[1:]
    lines = [line for path in sorted(Path(folder).iterdir()) for line in path.read_text().splitlines()]
    paragraphs = [line for line in lines if 200 < len(line) < 2000 and not line.startswith(("|", "#"))][::4]
    whole = entities(binary, model, paragraphs)
    for what, breaks_words in (("lines broken at spaces", False), ("words broken too", True)):
        lost = whole - entities(binary, model, [typeset(paragraph, breaks_words) for paragraph in paragraphs])
        print(f"{what}: {lost.total()} of {whole.total()} entities lost, {100 * lost.total() / whole.total():.2f}%")


if __name__ == "__main__":
    main()
