"""Times the workbench through a pseudo-terminal of 120x35. Linux only; it needs nothing but Python.

    python3 tests/bench/workbench.py target/release/nomolab CORPUS FOLDER [MEASURE...]

CORPUS is a few megabytes of text. FOLDER is a scratch folder for the runs, which later calls use again.
"""

import argparse
import fcntl
import json
import math
import os
import pty
import random
import select
import shutil
import statistics
import struct
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

STEPS = 1_000_000
END_OF_FRAME = b"\x1b[?25"


class Viewer:
    """The workbench, attached to a run."""

    def __init__(self, command: list[str]) -> None:
        self.terminal, own = pty.openpty()
        fcntl.ioctl(own, termios.TIOCSWINSZ, struct.pack("HHHH", 35, 120, 0, 0))
        environment = os.environ | {"TERM": "xterm-256color"}
        self.process = subprocess.Popen(
            command, stdin=own, stdout=own, stderr=own, env=environment, start_new_session=True
        )
        os.close(own)

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        os.close(self.terminal)
        self.process.wait()

    def read_for(self, seconds: float) -> bytes:
        end, output = time.perf_counter() + seconds, b""
        while (left := end - time.perf_counter()) > 0:
            if select.select([self.terminal], [], [], left)[0]:
                output += os.read(self.terminal, 1 << 16)
        return output

    def seconds_until(self, keys: str, is_done: Callable[[bytes], bool]) -> float:
        started, output = time.perf_counter(), b""
        os.write(self.terminal, keys.encode())
        while not is_done(output):
            if not select.select([self.terminal], [], [], 60)[0]:
                raise TimeoutError(output.decode(errors="replace"))
            output += os.read(self.terminal, 1 << 16)
        return time.perf_counter() - started

    def press(self, keys: str) -> None:
        os.write(self.terminal, keys.encode())

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


@dataclass
class Lab:
    binary: Path
    corpus: Path
    folder: Path

    def command(self, *arguments: str) -> list[str]:
        return [str(self.binary), "--sessions", str(self.folder), *arguments]

    def run(self, *arguments: str) -> None:
        subprocess.run(self.command(*arguments), check=True, capture_output=True)

    def view(self, run: str) -> Viewer:
        return Viewer(self.command("attach", run))

    def steps_of(self, run: str) -> int:
        return (self.folder / run / "events.jsonl").read_text().count('{"step":{')

    def million(self) -> str:
        """A finished run of the starter's shape, with a journal of a million made-up steps."""
        journal = self.folder / "million" / "events.jsonl"
        if journal.exists():
            return "million"
        self.run("pretrain", str(self.corpus), "--model", "starter", "--steps", "1", "--name", "million")
        events = [json.loads(line) for line in journal.read_text().splitlines()]
        start, evaluated = (next(event[kind] for event in events if kind in event) for kind in ["started", "evaluated"])
        noise = random.Random(1)
        with journal.open("w") as file:

            def write(kind: str, event: dict[str, object]) -> None:
                file.write(json.dumps({kind: event}, separators=(",", ":")) + "\n")

            write("started", start | {"steps": STEPS})
            for step in range(1, STEPS + 1):
                loss = round(2 + 7 * math.exp(-step / 1e5) + noise.gauss(0, 0.1), 7)
                rate, norm = float(f"{7e-4 * (1 - step / STEPS):.7e}"), round(noise.uniform(1, 2), 7)
                figures = {"loss": loss, "learning_rate": rate, "gradient_norm": norm, "tokens": 2048}
                write("step", {"step": step} | figures | {"seconds": round(noise.uniform(0.1, 0.2), 8)})
                if step % 1000 == 0:
                    write("evaluated", evaluated | {"step": step})
            write("ended", {"status": "finished", "step": STEPS, "reason": None})
        return "million"

    @contextmanager
    def training(self, *arguments: str) -> Iterator[str]:
        """A run that trains on all cores; by default it pretrains a small model."""
        shutil.rmtree(self.folder / "live", ignore_errors=True)
        pretrain = ("pretrain", str(self.corpus), "--size", "small", "--tokenizer", "starter")
        self.run(*(arguments or pretrain), "--name", "live", "--detach")
        try:
            while self.steps_of("live") < 3:
                time.sleep(0.05)
            yield "live"
        finally:
            self.run("stop", "live")


def spread(seconds: list[float]) -> str:
    percentiles = statistics.quantiles(seconds, n=100)
    return f"median {1e3 * percentiles[49]:.1f} ms, 99th percentile {1e3 * percentiles[98]:.1f} ms of {len(seconds)}"


def attach(lab: Lab) -> str:
    """From starting the process to the first plot of a million steps."""
    run, times, peaks = lab.million(), [], []
    for _ in range(5):
        started = time.perf_counter()
        with lab.view(run) as viewer:
            viewer.seconds_until("", lambda output: b"learning" in output)
            times.append(time.perf_counter() - started)
            viewer.read_for(0.5)
            peaks.append(viewer.peak_megabytes())
    return f"median {statistics.median(times):.2f} s, slowest {max(times):.2f} s of 5; peak {max(peaks):.0f} MB"


def keys(lab: Lab) -> str:
    """From a key to the end of its frame, with a million steps plotted over a run that is training."""
    million, times = lab.million(), []
    with lab.training() as live, lab.view(live) as viewer:
        viewer.seconds_until("", lambda output: b"learning" in output)
        viewer.press(f"r{million}")
        viewer.read_for(0.3)
        viewer.press("\t\x1b")
        if million.encode() not in viewer.read_for(2.5):
            raise RuntimeError("the million steps are not in the plot's legend")
        for key in "hhg+h-gwlm" * 50:
            viewer.read_for(0.02)
            times.append(viewer.seconds_until(key, lambda output: END_OF_FRAME in output))
    return spread(times)


def output(lab: Lab) -> str:
    """Bytes sent to the terminal, early in a run, when its plots change most."""
    results = []
    for name, arguments in [("pretraining", ()), ("demo", ("demo",))]:
        with lab.training(*arguments) as live, lab.view(live) as viewer:
            viewer.read_for(1)
            results.append(f"{name} {len(viewer.read_for(6)) / 6e3:.1f} KB/s")
    return ", ".join(results)


def idle(lab: Lab) -> str:
    """The viewer's share of one core on a finished run."""
    with lab.view(lab.million()) as viewer:
        viewer.read_for(3)
        before = viewer.cpu_seconds()
        viewer.read_for(10)
        return f"{10 * (viewer.cpu_seconds() - before):.2f}%"


def slowdown(lab: Lab, seconds: float = 8) -> str:
    """Steps a second by the clock, watched and not, in turns; and the CPU time that the viewer takes."""

    def pace(wait: Callable[[float], object]) -> float:
        def next_step() -> tuple[int, float]:
            before = lab.steps_of(live)
            while (steps := lab.steps_of(live)) == before:
                wait(0.002)
            return steps, time.perf_counter()

        first, started = next_step()
        wait(seconds)
        last, ended = next_step()
        return (last - first) / (ended - started)

    with lab.training() as live:
        alone = pace(time.sleep)
        with lab.view(live) as viewer:
            viewer.read_for(3)
            before = viewer.cpu_seconds()
            watched = pace(viewer.read_for)
            share = (viewer.cpu_seconds() - before) / seconds / len(os.sched_getaffinity(0))
    paces = f"{alone:.2f} steps/s alone, {watched:.2f} watched"
    return f"{100 * (1 - watched / alone):+.1f}% ({paces}); the viewer took {100 * share:.2f}% of all cores"


def fill(lab: Lab) -> str:
    """From a key to the frame that shows the starter's answer, which repeats the prompt."""
    with Viewer([str(lab.binary), "--sessions", str(lab.folder / "none")]) as viewer:
        viewer.read_for(1)
        viewer.press("4\x05 ")
        times = []
        for _ in range(100):
            viewer.read_for(0.05)
            times.append(viewer.seconds_until("ψ", lambda output: output.count("ψ".encode()) >= 2))
            viewer.press("\x7f")
    return spread(times)


def document(lab: Lab) -> str:
    """From starting the process to the first page of a megabyte of the corpus."""
    lab.folder.mkdir(exist_ok=True)
    law, times = lab.folder / "law.md", []
    law.write_text(lab.corpus.read_bytes()[: 1 << 20].decode(errors="ignore"))
    for _ in range(5):
        started = time.perf_counter()
        with Viewer(lab.command("open", str(law))) as viewer:
            viewer.seconds_until("", lambda output: b"citation" in output and b"0%" in output)
            times.append(time.perf_counter() - started)
    return f"median {1e3 * statistics.median(times):.0f} ms, slowest {1e3 * max(times):.0f} ms of 5"


def labels(lab: Lab) -> str:
    """From a key that saves a decision to the frame of the next suspect."""
    if not (lab.folder / "tagger").exists():
        lab.run("demo", "--plain", "--name", "tagger")
    text = shutil.copy(lab.corpus, lab.folder / "new.md")
    with Viewer(lab.command("review", str(text), "--model", "tagger")) as viewer:
        viewer.seconds_until("", lambda output: b"decisions" in output)
        viewer.read_for(1)
        return spread([viewer.seconds_until("\r", lambda output: END_OF_FRAME in output) for _ in range(300)])


def main() -> None:
    measures = {measure.__name__: measure for measure in [attach, keys, output, idle, slowdown, fill, document, labels]}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ["binary", "corpus", "folder"]:
        parser.add_argument(name, type=Path)
    # Python 3.11 holds the empty list against the choices too.
    parser.add_argument("measures", nargs="*", choices=[[], *measures], metavar="MEASURE", help=", ".join(measures))
    arguments = parser.parse_args()
    lab = Lab(arguments.binary.resolve(), arguments.corpus, arguments.folder)
    for name in arguments.measures or measures:
        print(f"{name}: {measures[name](lab)}", flush=True)


if __name__ == "__main__":
    main()
