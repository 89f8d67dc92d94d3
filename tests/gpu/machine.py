#!/usr/bin/env python3
"""Check a prebuilt nomolab on a machine with a GPU. Needs no Rust toolchain, and ends within 8 minutes.

Holds every operation against the reference, 200 steps of loss against the CPU's, and resuming on and across
devices; then times pretraining and fine-tuning beside the peer script. A part that fails does not stop the rest.
"""

import argparse
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SECONDS = 460
LIBRARIES = ["*/lib/libcublasLt.so.*", "*/lib/libnccl.so.2"]
# How far the mean loss of any ten steps may lie from the CPU's in f32.
LOSS_TOLERANCE = {"f32": 0.002, "bf16": 0.02, "fp16": 0.02}
PARTS = ["operations", "losses", "resuming", "ranks", "fine_tuning", "pretraining"]


def environment(sessions: Path) -> dict[str, str]:
    """Lets nomolab find the cuBLAS and NCCL that PyTorch installed, on a machine that has no other."""
    nvidia = importlib.util.find_spec("nvidia")
    roots = (nvidia.submodule_search_locations or []) if nvidia else []
    folders = [str(library.parent) for root in roots for name in LIBRARIES for library in Path(root).glob(name)]
    libraries = os.pathsep.join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *folders]))
    return {**os.environ, "LD_LIBRARY_PATH": libraries, "NOMOLAB_SESSIONS": str(sessions)}


class Machine:
    def __init__(self, arguments: argparse.Namespace, sessions: Path) -> None:
        self.arguments, self.sessions = arguments, sessions
        self.environment = environment(sessions)
        self.deadline = time.monotonic() + SECONDS
        self.rows: list[tuple[bool, str]] = []
        self.precisions = ["bf16"]

    def record(self, passed: bool, text: str) -> None:
        self.rows.append((passed, text))
        print("ok    " if passed else "FAILED", text, flush=True)

    def call(self, *command: object, may_fail: bool = False) -> dict[str, Any]:
        """The JSON on the last line that a command prints."""
        timeout = max(1, min(SECONDS / 2, self.deadline - time.monotonic()))
        words = [str(word) for word in command]
        done = subprocess.run(words, env=self.environment, capture_output=True, text=True, timeout=timeout)
        if not done.stdout or (done.returncode and not may_fail):
            raise RuntimeError(f"{' '.join(words)}: {done.stderr[-600:]}")
        return json.loads(done.stdout.splitlines()[-1])

    def nomolab(self, *words: object, may_fail: bool = False) -> dict[str, Any]:
        return self.call(self.arguments.binary.resolve(), *words, "--json", may_fail=may_fail)

    def peer(self, *words: object) -> float:
        return self.call(sys.executable, self.arguments.peer, *words)["tokens_per_second"]

    def events(self, run: str, kind: str) -> list[Any]:
        events = map(json.loads, (self.sessions / run / "events.jsonl").read_text().splitlines())
        return [event[kind] for event in events if isinstance(event, dict) and kind in event]

    def compare_losses(self, run: str, precision: str, what: str, reference: str = "cpu-f32") -> None:
        def means(name: str) -> list[float]:
            losses = list({step["step"]: step["loss"] for step in self.events(name, "step")}.values())
            return [statistics.mean(losses[first : first + 10]) for first in range(0, len(losses), 10)]

        worst = max(abs(found / wanted - 1) for found, wanted in zip(means(run), means(reference), strict=True))
        self.record(worst <= LOSS_TOLERANCE[precision], f"{what}: the loss is within {worst:.3%} of the CPU's")

    def operations(self) -> None:
        report = self.nomolab("doctor", may_fail=True)
        self.record(report["gpu"] is not None, f"GPU: {report['gpu'] or report['missing']}")
        checks = [check for check in report["checks"] if check["device"] == "gpu"]
        self.precisions = list(dict.fromkeys(check["precision"] for check in checks))
        for check in checks:
            if check["failure"]:
                # A kernel that faults takes the process's later ones with it, so each gets a process of its own.
                alone = ["doctor", "--only", check["operation"], "--precision", check["precision"]]
                check = self.nomolab(*alone, may_fail=True)["checks"][0]
            outcome = check["failure"] or f"off by {check['error']:.1e}"
            self.record(not check["failure"], f"{check['operation']} in {check['precision']}: {outcome}")

    def training(self, name: str, device: str, precision: str) -> list[object]:
        steps = self.arguments.steps
        shape = ["--size", self.arguments.size, "--tokenizer", "starter", "--steps", steps, "--save-every", steps // 2]
        return ["pretrain", self.arguments.corpus, *shape, "--device", device, "--precision", precision, "--name", name]

    def losses(self) -> None:
        """ModernBERT with Muon in every format, and RoBERTa with AdamW and dropout in the best."""
        old = ["--architecture", "roberta", "--optimizer", "adamw", "--dropout", 0.1]
        for prefix, recipe, precisions in (("", [], self.precisions), ("roberta-", old, self.precisions[:1])):
            self.nomolab(*self.training(f"{prefix}cpu-f32", "cpu", "f32"), *recipe)
            for precision in precisions:
                run = f"{prefix}cuda-{precision}"
                try:
                    self.nomolab(*self.training(run, "cuda", precision), *recipe)
                    self.compare_losses(run, precision, run, f"{prefix}cpu-f32")
                except RuntimeError as error:
                    self.record(False, str(error))

    def ranks(self) -> None:
        if self.arguments.ranks < 2:
            print("skipped NCCL, which needs --ranks")
            return
        launcher = [*self.arguments.launcher.split(), "-n", self.arguments.ranks, self.arguments.binary.resolve()]
        best = self.precisions[0]
        self.call(*launcher, *self.training("ranks", "cuda", best), "--json")
        self.compare_losses("ranks", best, f"{self.arguments.ranks} GPUs")
        base = ["pretrain", self.arguments.corpus, "--size", "base", "--tokenizer", "starter", "--steps", 20]
        one, all_ranks = self.nomolab(*base, "--device", "cuda"), self.call(*launcher, *base, "--json")
        speeds = all_ranks["tokens_per_second"], one["tokens_per_second"]
        self.race(f"base on {self.arguments.ranks} GPUs, against one", *speeds, 0.7 * self.arguments.ranks)

    def resume(self, source: str, device: str, precision: str) -> str:
        """Takes up a copy of a finished run as if its worker had died half way."""
        run = f"{source}-to-{device}"
        folder = shutil.copytree(self.sessions / source, self.sessions / run)
        max((folder / "checkpoints").iterdir()).unlink()
        journal = folder / "events.jsonl"
        journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-1]))
        self.nomolab("resume", run, "--device", device, "--precision", precision)
        return run

    def resuming(self) -> None:
        for precision in self.precisions:
            runs = f"cuda-{precision}", self.resume(f"cuda-{precision}", "cuda", precision)
            whole, resumed = (max((self.sessions / run / "checkpoints").iterdir()).read_bytes() for run in runs)
            self.record(whole == resumed, f"resuming in {precision} gives the same bits")
        best = self.precisions[0]
        self.compare_losses(self.resume("cpu-f32", "cuda", best), best, "from the CPU to the GPU")
        self.compare_losses(self.resume(f"cuda-{best}", "cpu", "f32"), best, "from the GPU to the CPU")

    def race(self, what: str, ours: float, theirs: float, least: float) -> None:
        ratio = ours / theirs
        self.record(ratio >= least, f"{what}: {ours:,.0f} over {theirs:,.0f} tokens/s is {ratio:.2f}x; needs {least}x")

    def fine_tuning(self) -> None:
        base = ["--size", "base", "--tokenizer", "starter", "--steps", 1, "--accumulate", 1, "--device", "cuda"]
        base += ["--architecture", "roberta"]

        model = self.nomolab("pretrain", self.arguments.corpus, *base)["model"]
        settings = ["--model", model, "--batch", 8, "--steps", 600, "--device", "cuda"]
        ours = self.nomolab("train", "ner", self.arguments.ner, *settings)["tokens_per_second"]
        theirs = self.peer("ner", "--model", model, "--data", self.arguments.ner / "train", "--steps", 200)
        self.race("fine-tune base, batch 8, against stock", ours, theirs, 4)

    def pretraining(self) -> None:
        for architecture, optimizer in (("roberta", "adamw"), ("modernbert", "muon")):
            shape = ["pretrain", "--size", "base", "--batch", 64, "--seq-len", 512, "--steps", 30]
            shape += ["--architecture", architecture, "--optimizer", optimizer]
            ours = self.nomolab("bench", *shape, "--device", "cuda")["jobs"][0]["tokens_per_second"]
            self.race(f"{architecture} base, 64 x 512, against stock", ours, self.peer(*shape), 2)
            self.race(f"{architecture} base, 64 x 512, against tuned", ours, self.peer(*shape, "--tuned"), 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="nomolab, built with --features cuda")
    parser.add_argument("--corpus", type=Path, required=True, help="a few megabytes of Greek text")
    parser.add_argument("--ner", type=Path, help="a folder with train and dev folders of CoNLL files")
    peer = Path(__file__).parent.parent / "bench" / "peer.py"
    parser.add_argument("--peer", type=Path, default=peer, help="the script that times Transformers")
    parser.add_argument("--ranks", type=int, default=1, help="GPUs to try NCCL on, with a build that has `mpi` too")
    parser.add_argument("--launcher", default="mpirun --bind-to none")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="resuming and ranks need losses")
    parser.add_argument("--size", default="small", help="of the model whose losses are compared")
    parser.add_argument("--steps", type=int, default=200, help="for which they are compared")
    arguments = parser.parse_args()
    if "fine_tuning" in arguments.parts and not arguments.ner:
        parser.error("fine_tuning needs --ner")

    with tempfile.TemporaryDirectory() as sessions:
        machine = Machine(arguments, Path(sessions))
        for part in arguments.parts:
            try:
                getattr(machine, part)()
            except (RuntimeError, OSError, ValueError, LookupError, subprocess.TimeoutExpired) as error:
                machine.record(False, f"{part}: {error}")
    failures = [text for passed, text in machine.rows if not passed]
    print(f"\n{len(failures)} of {len(machine.rows)} checks failed", *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
