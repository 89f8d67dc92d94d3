"""The share of a training step that runs outside any parallel loop, and so bounds what many cores can gain.

    python3 tests/bench/serial_part.py target/release/nomolab pretrain CORPUS --steps 12 --eval-every 12

It needs Linux's `perf`, and samples the command on 32 threads, however many cores there are, so that its loops are
cut as on a server. A sample counts if it falls in nomolab's own code between the second step and the last.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter

UPDATE, LOOP, WAIT = "adamw", ("bridge_producer_consumer", "join_context"), ("wait_until", "Sleep")


def is_idle(stack: str) -> bool:
    inside = stack[: stack.index("nomolab")]
    return any(name in inside for name in (*WAIT, "rayon_core"))


def is_serial(stack: str) -> bool:
    return "train::train" in stack and not any(name in stack for name in LOOP)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        record = ["perf", "record", "-q", "-F", "400", "--call-graph", "dwarf,32768", "-o", f"{scratch}/samples"]
        environment = os.environ | {"RAYON_NUM_THREADS": "32", "NOMOLAB_SESSIONS": f"{scratch}/runs"}
        subprocess.run([*record, *sys.argv[1:]], env=environment, check=True, capture_output=True)
        script = ["perf", "script", "--no-inline", "-F", "ip,sym", "-i", f"{scratch}/samples"]
        stacks = subprocess.run(script, check=True, capture_output=True, text=True).stdout.split("\n\n")
    places = [place for place, stack in enumerate(stacks) if UPDATE in stack]
    steps = [stack for stack in stacks[places[0] : places[-1]] if "nomolab" in stack and not is_idle(stack)]
    serial = [stack for stack in steps if is_serial(stack)]
    print(f"{len(serial)} of {len(steps)} samples are serial: {len(serial) / len(steps):.2%}")
    own = (next(line.split(None, 1)[1] for line in stack.splitlines() if "nomolab" in line) for stack in serial)
    for function, count in Counter(own).most_common(5):
        print(f"{count:5} {function}")


if __name__ == "__main__":
    main()
