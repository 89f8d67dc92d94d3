"""Times two ranks of one thread against one, and against PyTorch's DistributedDataParallel on gloo.

    python tests/bench/ranks.py target/release/nomolab CORPUS [--gigabit] [--batch 32]

The binary needs the `mpi` feature. --gigabit, which needs root, gives each rank a network namespace of its own,
and joins them by a link of 1 Gbit/s. A figure is that of the median step of ModernBERT small with Muon,
or with --f32 AdamW.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from versus_peer import PEER, steps_of

ONE_THREAD = os.environ | {"RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
SPACE, NETWORK = f"nomolab-{os.getpid()}-", "10.213.0."


def shell(line: str) -> None:
    subprocess.run(line.split(), check=True)


@contextmanager
def gigabit_link() -> Iterator[None]:
    try:
        for rank in (0, 1):
            shell(f"ip netns add {SPACE}{rank}")
        shell(f"ip link add wire netns {SPACE}0 type veth peer name wire netns {SPACE}1")
        for rank in (0, 1):
            shell(f"ip -n {SPACE}{rank} address add {NETWORK}{rank + 1}/24 dev wire")
            shell(f"tc -n {SPACE}{rank} qdisc add dev wire root tbf rate 1gbit burst 256kb latency 20ms")
            for device in ("lo", "wire"):
                shell(f"ip -n {SPACE}{rank} link set {device} up")
        yield
    finally:
        for rank in (0, 1):
            subprocess.run(["ip", "netns", "delete", f"{SPACE}{rank}"], check=False)


def within(rank: int, is_apart: bool) -> list[str]:
    return (["ip", "netns", "exec", f"{SPACE}{rank}"] if is_apart else []) + ["taskset", "-c", str(rank)]


def ours(command: list[str], ranks: int, is_apart: bool, scratch: Path) -> float:
    launcher = ["mpirun", "--allow-run-as-root", "--bind-to", "none", "-n", str(ranks)] if ranks > 1 else []
    if is_apart:
        # Stands for ssh: it starts the second rank's daemon in the other namespace.
        agent = scratch / "agent"
        agent.write_text(f'#!/bin/sh\nshift\nexec {" ".join(within(1, True))} sh -c "$*"\n')
        agent.chmod(0o755)
        launcher += ["--host", f"{NETWORK}1,{NETWORK}2", "--mca", "plm_rsh_agent", str(agent)]
        launcher = [*within(0, True), *launcher, "--mca", "pml", "ob1", "--mca", "btl", "self,tcp"]
    done = subprocess.run([*launcher, *command], env=ONE_THREAD, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return statistics.median(step["tokens"] / step["seconds"] for step in steps_of(json.loads(done.stdout)))


def theirs(shape: list[str], is_apart: bool) -> float:
    meeting = {"WORLD_SIZE": "2", "MASTER_PORT": "29517", "MASTER_ADDR": f"{NETWORK}1" if is_apart else "127.0.0.1"}
    environment = ONE_THREAD | meeting | {"GLOO_SOCKET_IFNAME": "wire" if is_apart else "lo"}
    command = [sys.executable, str(PEER), "pretrain", *shape, "--tuned"]
    ranks = [
        subprocess.Popen([*within(n, is_apart), *command], env=environment | {"RANK": str(n)}, stdout=subprocess.PIPE)
        for n in (0, 1)
    ]
    return sum(json.loads(rank.communicate()[0].splitlines()[-1])["tokens_per_second"] for rank in ranks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--gigabit", action="store_true")
    parser.add_argument("--f32", action="store_true", help="for a CPU without bf16, where PyTorch's Muon crawls")
    parser.add_argument("--batch", type=int, default=32, help="of the whole step")
    given = parser.parse_args()
    shape = ["--size=small", "--architecture=modernbert", "--seq-len=128", "--steps=8"]
    shape.append("--optimizer=adamw" if given.f32 else "--optimizer=muon")
    with tempfile.TemporaryDirectory() as scratch, gigabit_link() if given.gigabit else nullcontext():
        command = [str(given.binary.resolve()), "pretrain", str(given.corpus.resolve()), *shape, "--json"]
        command += [f"--batch={given.batch}", "--mask-rate=0.15", "--tokenizer=starter", f"--sessions={scratch}/runs"]
        one, two = ours(command, 1, False, Path(scratch)), ours(command, 2, given.gigabit, Path(scratch))
        print(f"one rank {one:,.0f} tokens/s; two {two:,.0f}, or {two / one:.2f}x", flush=True)
        peer = theirs([*shape, f"--batch={given.batch // 2}", *["--f32"] * given.f32], given.gigabit)
        print(f"DistributedDataParallel {peer:,.0f} tokens/s; two ranks are {two / peer:.2f}x that")


if __name__ == "__main__":
    main()
