"""Times nomolab and its Python peers in turn on this machine, and prints the table of docs/performance.md.

    python tests/bench/versus_peer.py target/release/nomolab GAZETTE NER TOPICS [--rows small,base,...]

GAZETTE, NER and TOPICS are the data sets' folders, and peer.py is the other side. Nothing else should be running.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEER = Path(__file__).with_name("peer.py")
XLM_R = "FacebookAI/xlm-roberta-base"
MODERNBERT = "answerdotai/ModernBERT-base"
# What holds each side to AVX2.
AVX2 = {
    "NOMOLAB_CPU": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}

# The level, the rounds, the depth and the least child weight.
TREES = [("volume", 1, 5, 2), ("chapter", 1, 5, 2), ("subject", 1, 5, 2), ("volume", 25, 4, 5)]

Figures = dict[str, Any]
# The work, its unit, the peer's name, the peer's figure, and nomolab's.
Row = tuple[str, str, str, float, float]


def run(command: list[object], environment: dict[str, str]) -> Figures:
    """The JSON line that a command prints, with its wall time and peak memory."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        words = [str(word) for word in command]
        process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log, env=os.environ | environment)
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(words)} failed:\n{log.read()}")
    return json.loads(output.splitlines()[-1]) | {"wall": time.perf_counter() - started, "gb": usage.ru_maxrss / 2**20}


@dataclass
class Bench:
    binary: Path
    gazette: Path
    ner: Path
    topics: Path
    scratch: Path

    def ours(self, *words: object, environment: dict[str, str] | None = None) -> Figures:
        return run([self.binary, *words, "--json", "--sessions", self.scratch / "sessions"], environment or {})

    def theirs(self, *words: object, environment: dict[str, str] | None = None) -> Figures:
        return run([sys.executable, PEER, *words], environment or {})

    def tokenizer(self, name: str, *options: object) -> tuple[Path, float]:
        folder, seconds = self.scratch / name, 0.0
        if not folder.exists():
            seconds = self.ours("tokenizer", "train", self.gazette / "train", "--out", folder, *options)["wall"]
        return folder, seconds

    def pretrain(self, size: str, *options: object, environment: dict[str, str] | None = None) -> Figures:
        tokenizer, _ = self.tokenizer(size, "--vocab-size", 16384 if size == "small" else 50264)
        dev = min((self.gazette / "dev").iterdir(), key=lambda path: path.stat().st_size)
        data = [self.gazette / "train", "--tokenizer", tokenizer, "--dev", dev, "--size", size]
        run = self.ours("pretrain", *data, "--accumulate", 1, "--mask-rate", 0.15, *options, environment=environment)
        # The peer's figure is that of its median step too.
        return run | {"tokens_per_second": statistics.median(it["tokens"] / it["seconds"] for it in steps_of(run))}

    def pretraining(
        self, size: str, steps: int, peer_options: list[str], precision: str, environment: dict[str, str]
    ) -> tuple[Figures, Figures]:
        batch, length = (16, 128) if size == "small" else (2, 512)
        shape = ["--batch", batch, "--seq-len", length, "--steps", steps, "--architecture=roberta", "--optimizer=adamw"]
        theirs = self.theirs("pretrain", "--size", size, *shape, *peer_options, environment=environment)
        return theirs, self.pretrain(size, *shape, "--dropout=0.1", "--precision", precision, environment=environment)

    def modernbert(self) -> Iterator[Row]:
        for size, batch, length, steps in (("small", 32, 128, 30), ("base", 8, 512, 3)):
            shape = ["--batch", batch, "--seq-len", length, "--steps", steps]
            shape += ["--architecture=modernbert", "--optimizer=muon"]
            theirs, ours = self.theirs("pretrain", "--size", size, *shape, "--tuned"), self.pretrain(size, *shape)
            work = f"pretrain ModernBERT {size} with Muon, {batch} x {length}"
            yield work, "tokens/s", "tuned PyTorch", *speeds(theirs, ours)

    def long(self) -> Iterator[Row]:
        theirs = self.theirs("encode", "--model", MODERNBERT, "--seq-len", 4096, "--steps", 3)
        ours = self.ours("bench", "encode", "--architecture=modernbert", "--size=base", "--seq-len=4096", "--steps=3")
        times = theirs["milliseconds"], ours["jobs"][0]["milliseconds"]
        yield "ModernBERT-base, 4,096 tokens", "ms", "Transformers in bf16", *times
        short, long = (self.pretrain("small", "--batch", 8192 // n, "--seq-len", n, "--steps=5") for n in (512, 8192))
        yield "peak memory of small at 1 x 8,192", "GiB", "nomolab at 16 x 512", short["gb"], long["gb"]

    def small(self) -> Iterator[Row]:
        theirs, ours = self.pretraining("small", 100, ["--tuned"], "auto", {})
        yield "pretrain small, 16 x 128", "tokens/s", "tuned PyTorch", *speeds(theirs, ours)

    def base(self) -> Iterator[Row]:
        theirs, ours = self.pretraining("base", 10, ["--tuned"], "auto", {})
        yield "pretrain base, 2 x 512", "tokens/s", "tuned PyTorch", *speeds(theirs, ours)
        yield "peak memory of that run", "GiB", "tuned PyTorch", theirs["gb"], ours["gb"]

    def f32(self) -> Iterator[Row]:
        # PyTorch would otherwise load the code that it compiled for AVX-512, and crash.
        avx2 = AVX2 | {"TORCHINDUCTOR_CACHE_DIR": str(self.scratch / "inductor")}
        for name, environment in (("AVX-512", {}), ("AVX2", avx2)):
            theirs, ours = self.pretraining("small", 20, ["--tuned", "--f32"], "f32", environment)
            yield f"pretrain small, f32, {name}", "tokens/s", "tuned PyTorch", *speeds(theirs, ours)

    def tagger(self) -> Iterator[Row]:
        theirs = self.theirs("ner", "--model", XLM_R, "--data", self.ner / "train", "--steps", 40)
        dev = min((self.ner / "dev").iterdir(), key=lambda path: path.stat().st_size)
        ours = self.ours("train", "ner", self.ner, "--dev", dev, "--model", XLM_R, "--steps", 100, "--context", 0)
        yield "fine-tune XLM-R base, batch 8", "tokens/s", "Transformers", *speeds(theirs, ours)

    def encode(self) -> Iterator[Row]:
        for length, steps in ((32, 50), (512, 10)):
            theirs = self.theirs("infer", "--model", XLM_R, "--seq-len", length, "--steps", steps)
            job = ["bench", "encode", "--size", "base", "--seq-len", length, "--steps", steps]
            ours = statistics.median(self.ours(*job)["jobs"][0]["milliseconds"] for _ in range(3))
            for peer in ("torch_bf16", "onnxruntime_f32", "onnxruntime_int8"):
                yield f"base encoder, {length} tokens", "ms", peer, theirs[f"{peer}_ms"], ours
            ours = statistics.median(self.ours(*job, "--precision=int8")["jobs"][0]["milliseconds"] for _ in range(3))
            yield f"the same in int8, {length} tokens", "ms", "onnxruntime_int8", theirs["onnxruntime_int8_ms"], ours

    def tokens(self) -> Iterator[Row]:
        corpus = self.gazette / "train"
        megabytes = sum(path.stat().st_size for path in corpus.iterdir()) / 1e6
        theirs = self.theirs("tokenizer", "--data", corpus)
        folder, seconds = self.tokenizer("thesis", "--vocab-size", 50264, "--recipe", "thesis")
        yield "train a vocabulary of 50,264", "MB/s", "tokenizers", theirs["train_mb_per_second"], megabytes / seconds
        # A whole run of one tiny step, so this errs on the slow side.
        dev = next((self.gazette / "dev").iterdir())
        seconds = self.ours("pretrain", corpus, "--dev", dev, "--tokenizer", folder, "--size=tiny", "--steps=1")["wall"]
        yield "tokenize into the cache", "MB/s", "tokenizers", theirs["encode_mb_per_second"], megabytes / seconds

    def svm(self) -> Iterator[Row]:
        for level in ("volume", "chapter", "subject"):
            theirs = self.theirs("svm", "--data", self.topics, "--level", level)
            settings = ["--method", "svm", "--config", "plain-bag", "--level", level]
            trained = self.ours("train", "topics", self.topics, *settings)
            tested = self.ours("eval", self.topics, "--model", trained["model"], "--split", "test")
            work, peer = f"SVM, {level}", "scikit-learn"
            yield work, "s", peer, theirs["seconds"], trained["wall"] + tested["wall"]
            yield work, "GiB", peer, theirs["gb"], max(trained["gb"], tested["gb"])
            yield work, "test F1", peer, 100 * theirs["micro_f1"], 100 * tested["levels"][level]["micro"]["f1"]

    def trees(self) -> Iterator[Row]:
        for level, rounds, depth, weight in TREES:
            growth = ["--level", level, "--steps", rounds, "--max-depth", depth, "--min-child-weight", weight]
            theirs = self.theirs("trees", "--data", self.topics, *growth)
            settings = ["--method", "xgboost", "--config", "plain-bag", "--eval-every", rounds]
            ours = self.ours("train", "topics", self.topics, *settings, *growth)
            seconds = sum(step["seconds"] for step in steps_of(ours))
            work, peer = f"trees, {level}, to round {rounds}", "xgboost"
            yield work, "s", peer, theirs["seconds"], seconds
            yield work, "GiB", peer, theirs["gb"], ours["gb"]
            yield work, "dev F1", peer, 100 * theirs["micro_f1"], 100 * ours["dev"]["levels"][level]["micro"]["f1"]


def steps_of(run: Figures) -> list[Figures]:
    events = map(json.loads, Path(run["model"]).with_name("events.jsonl").read_text().splitlines())
    return [event["step"] for event in events if "step" in event]


def speeds(theirs: Figures, ours: Figures) -> tuple[float, float]:
    return theirs["tokens_per_second"], ours["tokens_per_second"]


def main() -> None:
    jobs: list[Callable[[Bench], Iterator[Row]]]
    jobs = [Bench.modernbert, Bench.long, Bench.small, Bench.base, Bench.f32, Bench.tagger, Bench.encode]
    jobs += [Bench.tokens, Bench.svm, Bench.trees]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("binary", "gazette", "ner", "topics"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rows", default=",".join(job.__name__ for job in jobs))
    given = parser.parse_args()
    print("| work | unit | peer | its figure | nomolab | ratio |\n| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(given.binary, given.gazette, given.ner, given.topics, Path(scratch))
        for job in (job for job in jobs if job.__name__ in given.rows.split(",")):
            for work, unit, peer, theirs, ours in job(bench):
                over, under = (theirs, ours) if unit in ("ms", "s") else (ours, theirs)
                ratio = over / under if under else float("nan")
                figures = [f"{figure:,.{0 if figure >= 100 else 2}f}" for figure in (theirs, ours)]
                print("|", " | ".join([work, unit, peer, *figures, f"{ratio:.2f}x"]), "|", flush=True)


if __name__ == "__main__":
    main()
