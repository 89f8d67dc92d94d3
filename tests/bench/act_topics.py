"""Makes `act-topics`, the stand-in for Greek Legal Code, from the gazette.

    python3 tests/bench/act_topics.py GAZETTE OUT

GAZETTE is the folder of `nomolab data fetch gazette`, with all its splits. An article is a document. Its act is the
volume, its part the chapter and its chapter the subject, each named by the heading that the legislator gave it.
"""

import argparse
import json
import random
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

VOLUMES = 47
# The splits that the articles go to in turn, once sorted by label.
TURNS = ("train", "dev", "train", "test", "train")
HEADING = re.compile(r"(#{1,5}) (.*)")


class Article(NamedTuple):
    text: str
    volume: str
    chapter: str
    subject: str


class Section(NamedTuple):
    depth: int
    heading: str
    lines: list[str]


def clean(text: str) -> str:
    return " ".join(text.replace("*", "").split())


def body(issue: Path) -> str:
    """An issue without its front matter."""
    return issue.read_text().split("\n---\n", 1)[1]


def sections(issue: Path) -> list[Section]:
    found = []
    for line in body(issue).splitlines():
        if heading := HEADING.fullmatch(line):
            found.append(Section(len(heading[1]), heading[2], []))
        elif found and line.strip():
            found[-1].lines.append(line)
    return found


def title(section: Section) -> str | None:
    """A part's or a chapter's title is in capitals on the line after its heading."""
    line = re.split(r"\sΆρθρο\b", clean(section.lines[0]))[0] if section.lines else ""
    return line if line.isupper() and 8 < len(line) < 220 else None


def articles(issue: Path) -> list[Article]:
    """Those that have a titled part and chapter, in an issue of one numbered act."""
    found = sections(issue)
    acts = [section for section in found[1:] if section.depth == 1 and section.lines]
    if len(acts) != 1 or not (number := re.search(r"\d{4}", acts[0].heading)):
        return []
    volume = f"ν. {number[0]}: " + " ".join(clean(acts[0].lines[0]).split()[:14])
    part = chapter = None
    rows = []
    for section in found:
        if section.heading.startswith("ΜΕΡΟΣ"):
            part = chapter = title(section)
        elif section.heading.startswith("ΚΕΦΑΛΑΙΟ"):
            chapter = title(section)
        elif section.heading.startswith("Άρθρο") and part and chapter:
            # A heading that ran into the article would give away the next label.
            text = re.split(r"\s(?:ΜΕΡΟΣ|ΚΕΦΑΛΑΙΟ|ΤΜΗΜΑ)\s", clean(" ".join(section.lines)))[0]
            if len(text.split()) >= 20:
                rows.append(Article(text, volume, part, chapter))
    return rows


def chosen_acts(gazette: Path) -> dict[str, list[Article]]:
    """The acts with the most articles, by their issue's file name. Every fourth is passed over."""
    acts = {issue.name: articles(issue) for issue in gazette.rglob("FEK-*.md") if issue.stat().st_size > 200_000}
    eligible = [name for name, rows in acts.items() if len(rows) >= 80 and len({row.chapter for row in rows}) >= 3]
    eligible.sort(key=lambda name: (-len(acts[name]), name))
    return {name: acts[name] for name in [name for rank, name in enumerate(eligible) if rank % 4 != 3][:VOLUMES]}


def deal(rows: list[Article]) -> dict[str, list[Article]]:
    """Divides each label's articles 60/20/20, leaving out every text that occurs twice."""
    copies = Counter(row.text for row in rows)
    rows, shuffler = [row for row in rows if copies[row.text] == 1], random.Random(0)
    shuffler.shuffle(rows)
    rows.sort(key=lambda row: row[1:])
    splits: dict[str, list[Article]] = {name: [] for name in TURNS}
    for place, row in enumerate(rows):
        splits[TURNS[place % len(TURNS)]].append(row)
    for split in splits.values():
        shuffler.shuffle(split)
    return splits


def write(splits: dict[str, list[Article]], out: Path) -> None:
    out.mkdir(parents=True)
    for name, rows in splits.items():
        with (out / f"{name}.jsonl").open("w") as file:
            file.writelines(json.dumps(row._asdict(), ensure_ascii=False) + "\n" for row in rows)
        print(f"{name}: {len(rows):,} documents")


def folders(description: str | None) -> tuple[Path, Path]:
    """GAZETTE and OUT, from the command line."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gazette", type=Path)
    parser.add_argument("out", type=Path, help="a new folder")
    given = parser.parse_args()
    return given.gazette, given.out


if __name__ == "__main__":
    gazette, out = folders(__doc__)
    write(deal([row for rows in chosen_acts(gazette).values() for row in rows]), out)
