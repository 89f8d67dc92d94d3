"""Compares `nomolab text` with pdftotext on issues of the gazette, by the word triples of their Markdown.

    python tests/bench/pdf_text.py target/release/nomolab PDF_FOLDER MARKDOWN_FOLDER

An issue is scored where both folders have a file of its name. Words are runs of letters or digits, in lower case.
pdftotext's hyphens at line ends are mended first. The Markdown has running heads of its own, which count against
whoever removes them, and a question mark for each soft hyphen of the old fonts, which is taken out.
"""

import re
import subprocess
import sys
import time
import unicodedata
from pathlib import Path

RUNNING_HEAD = re.compile(r"ΕΦΗΜΕΡΙ\S+ [ΤT]ΗΣ ΚΥΒΕΡΝΗΣΕΩΣ\s+\(?(?:ΤΕΥΧΟΣ \w+\)|Τεύχος)|Τεύχος \S+ \d+/[\d.]+\s+ΕΦΗΜΕΡΙ")


def triples(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", text).replace("∆", "Δ").lower())
    return set(zip(words, words[1:], words[2:], strict=False))


def timed(*command: str | Path) -> tuple[str, float]:
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stdout or done.stderr, 1000 * (time.perf_counter() - started)


def main() -> None:
    binary, pdfs, markdown = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    print("| issue | pdftotext | nomolab | running heads left | ms: pdftotext; nomolab |\n" + "| --- " * 5 + "|")
    for pdf in sorted(pdfs.glob("*.pdf")):
        (theirs, their_ms), (ours, our_ms) = timed("pdftotext", pdf, "-"), timed(binary, "text", pdf)
        texts, shares = [re.sub(r"(?<=\w)[-−\xad]\s*\n\s*(?=\w)", "", theirs), ours], ["", ""]
        if (twin := markdown / f"{pdf.stem}.md").exists():
            wanted = triples(re.sub(r"(?<=\w)\?(?=\w)", "", twin.read_text().split("\n---\n", 1)[-1]))
            shares = [f"{len(wanted & triples(text)) / len(wanted):.3f}" for text in texts]
        heads = len(RUNNING_HEAD.findall(ours))
        print(f"| {pdf.stem} | {shares[0]} | {shares[1]} | {heads} | {their_ms:.0f}; {our_ms:.0f} |")


if __name__ == "__main__":
    main()
