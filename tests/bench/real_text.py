"""How a tagger's entities fare on real paragraphs: in capitals, and in Transformers, called as the model's card says.

python tests/bench/real_text.py target/release/nomolab RUN MARKDOWN_FOLDER
"""

import json
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path
from typing import Any

# A paragraph's place, a type, a start and an end.
Entity = tuple[int, str, int, int]


def in_capitals(text: str) -> str:
    """Without accents, and letter for letter, so that offsets stay."""
    return "".join(
        unicodedata.normalize("NFD", letter)[0].upper()[0] if letter.isalpha() else letter for letter in text
    )


def entities(binary: str, model: str, texts: list[str]) -> set[Entity]:
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
        file.flush()
        done = subprocess.run([binary, "tag", file.name, "--model", model, "--json"], capture_output=True, check=True)
    answers = enumerate(map(json.loads, done.stdout.splitlines()))
    return {(at, it["label"], it["start"], it["end"]) for at, one in answers for it in one["entities"]}


def by_the_card(binary: str, run: str, texts: list[str]) -> set[Entity]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([binary, "export", run, "--out", f"{folder}/model"], capture_output=True, check=True)
        code = Path(folder, "model/README.md").read_text().split("```python\n")[1].split("```")[0]
        names: dict[str, Any] = {}
        exec(code.replace("path/to/this/folder", f"{folder}/model"), names)
        return {(at, *found) for at, text in enumerate(texts) for found in names["entities"](text)}


def main() -> None:
    binary, run, folder = sys.argv[1:]
    lines = [line for path in sorted(Path(folder).iterdir()) for line in path.read_text().splitlines()]
    paragraphs = [line for line in lines if 200 < len(line) < 2000 and not line.startswith(("|", "#"))][1::4]
    own, theirs = entities(binary, run, paragraphs), by_the_card(binary, run, paragraphs)
    kept = own & entities(binary, run, [in_capitals(paragraph) for paragraph in paragraphs])
    print(f"{len(own)} entities in {len(paragraphs)} paragraphs; in capitals {len(kept) / len(own):.1%} are kept")
    both = len(own & theirs)
    print(f"the pipeline finds {both / len(own):.1%} of them, which are {both / len(theirs):.1%} of its own")


if __name__ == "__main__":
    main()
