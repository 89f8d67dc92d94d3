"""Scores `nomolab cite` on judgments and against the gazette itself, and times it.

    python tests/bench/citations.py target/release/nomolab GAZETTE [COURT_CITATIONS.jsonl] [--show N]

COURT_CITATIONS has a line for each citation: `text`, its `start` and `end` there, and an Akoma Ntoso `target`, as
OpenLawsGR/judgments2AKN marks them. Those targets are a parser's, so only what the text spells out is counted.
"""

import argparse
import json
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Citation = dict[str, Any]
KINDS = {"law": "law", "presidentialDecree": "presidential-decree", "decreeLaw": "legislative-decree"}
KINDS |= {"compulsoryLaw": "emergency-law", "COS": "council-of-state", "SCCC": "areios-pagos"}
# The targets name a code by the act that enacted it.
CODES = {
    "presidentialDecree/1985/503": "code/civil-procedure",
    "presidentialDecree/1986/258": "code/criminal-procedure",
    "presidentialDecree/1985/283": "code/criminal",
    "presidentialDecree/1992/186": "code/books-and-records",
    "compulsoryLaw/1941/2783": "code/civil",
    "law/1999/2717": "code/administrative-court-procedure",
    "constitution": "constitution",
}
MARKER = r"(?:[ΕE][ΕEΚK]|[ΕE][ΟO][ΚK])"
NUMBERED_EU_ACT = re.compile(
    rf"\b\d{{2,4}}/\d{{1,4}}/{MARKER}\b|\({MARKER}\)\s*(?:αριθ\w*\.?\s*)?\d{{1,4}}/\d{{2,4}}\b"
)


def cite(binary: str, path: Path) -> Iterator[dict[str, Any]]:
    output = subprocess.run([binary, "cite", path, "--json"], capture_output=True, check=True).stdout
    return map(json.loads, output.splitlines())


def report(what: str, hits: list[bool], misses: list[str], show: int) -> None:
    print(f"{what}: {sum(hits)} of {len(hits)}, {100 * sum(hits) / len(hits):.1f}%")
    for miss in misses[:: max(1, len(misses) // max(show, 1))][:show]:
        print("   ", " ".join(miss.split()))


def is_target(found: Citation, target: str) -> bool:
    act, identifier = target.split("/!main")[0].split("/", 4)[4], found["id"] or ""
    if any(act.startswith(name) and identifier.startswith(code) for name, code in CODES.items()):
        return True
    kind, year, number = [*act.split("/"), "", ""][:3]
    is_kind = KINDS[kind] in (found["kind"], *identifier.split("/")[1:2]) if kind in KINDS else True
    return is_kind and str(found["year"]) == year and (found["number"] == number or "." in number)


def courts(binary: str, path: Path, show: int) -> None:
    acts, articles, missed_acts, missed_articles = [], [], [], []
    for line, answer in zip(path.read_text().splitlines(), cite(binary, path), strict=True):
        row = json.loads(line)
        text, target = row["text"], row["target"]
        number, year = re.escape(target.split("/!main")[0].split("/")[-1]), target.split("/")[5]
        spelt = re.search(rf"\b{number}\s*/\s*({year}|{year[2:]})\b", text[max(row["start"] - 1, 0) :])
        is_code = any(name in target for name in CODES) and re.search(
            r"Σ[υύ]ντ|Κ\.?\s?[ΠΒώ]|[ΑΠ]\.?Κ", text[row["start"] :]
        )
        if not spelt and not is_code:
            continue
        here = [it for it in answer["citations"] if it["start"] < row["end"] and it["end"] > row["start"]]
        right = [it for it in here if is_target(it, target)]
        acts.append(bool(right))
        missed_acts += [f"{text} -> {target}"] * (not right)
        article = re.search(r"#art_([1-9]\d*)", target)
        if article and re.search(rf"(?<![\d/]){article[1]}(?![\d/])", text[max(row["start"] - 40, 0) :]):
            articles.append(any(re.match(rf"{article[1]}\D*$", it["article"] or "") for it in right))
            missed_articles += [f"{text} -> {target}"] * (not articles[-1])
    report("acts that the text spells out", acts, missed_acts, show)
    report("articles that the text spells out", articles, missed_articles, show)


def gazette(binary: str, folder: Path, show: int) -> None:
    """The issue of each law is taken from the headings of the issues themselves."""
    texts = {str(path): path.read_bytes().decode() for path in sorted(folder.rglob("*.md"))}
    issues: dict[tuple[str, int], set[str]] = {}
    for name, text in texts.items():
        issue, year = Path(name).stem.split("-")[-2:]
        for number in re.findall(r"(?m)^#* ?[ΝN][ΟO][ΜM][ΟO]Σ ΥΠ.{1,3}ΑΡΙΘ\w*\.? ?(\d{4})", text):
            issues.setdefault((number, int(year)), set()).add(f"Α΄ {issue}")
    started = time.perf_counter()
    subprocess.run([binary, "cite", folder, "--json"], stdout=subprocess.DEVNULL, check=True)
    megabytes = sum(Path(name).stat().st_size for name in texts) / 1e6
    print(f"{megabytes:.0f} MB at {megabytes / (time.perf_counter() - started):.0f} MB/s")
    eu, placed, missed, misplaced = [], [], [], []
    for answer in cite(binary, folder):
        text, citations = texts[answer["document"]], answer["citations"]
        covered = {at for it in citations if it["kind"].startswith("eu-") for at in range(it["start"], it["end"])}
        for match in NUMBERED_EU_ACT.finditer(text):
            eu.append(match.start() + match[0].index("/") in covered)
            missed += [text[max(match.start() - 30, 0) : match.end() + 20]] * (not eu[-1])
        for it in {it["start"]: it for it in citations if it["kind"] == "law" and it["gazette"]}.values():
            if known := issues.get((it["number"], it["year"])):
                placed.append(it["gazette"] in known)
                misplaced += [f"{text[it['end'] - 30 : it['end'] + 90]} -> {it['gazette']}, {known}"] * (not placed[-1])
    report("numbered EU acts found", eu, missed, show)
    report("laws that are in the issue they are cited with", placed, misplaced, show)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("gazette", type=Path)
    parser.add_argument("courts", type=Path, nargs="?")
    parser.add_argument("--show", type=int, default=0, help="print this many of each kind of miss")
    given = parser.parse_args()
    if given.courts:
        courts(given.binary, given.courts, given.show)
    gazette(given.binary, given.gazette, given.show)


if __name__ == "__main__":
    main()
