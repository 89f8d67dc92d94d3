"""Checks that TensorBoard reads a report's events, and finds in them the numbers of its CSV files.

python tests/reference/tensorboard_events.py sessions/RUN/report
python tests/reference/tensorboard_events.py --record    # the bytes that the unit test expects
"""

import argparse
import csv
import io
import math
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter


def record() -> str:
    summary = Summary(value=[Summary.Value(tag="dev/ΟΡΓ", simple_value=0.25)])
    out = io.BytesIO()
    RecordWriter(out).write(Event(wall_time=1.5, step=300, summary=summary).SerializeToString())
    return out.getvalue().hex()


def tabulated(report: Path) -> dict[str, dict[int, float]]:
    series: dict[str, dict[int, float]] = {}
    for name in ["steps.csv", "evaluations.csv"]:
        with (report / name).open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                for tag, value in row.items():
                    if "/" in tag and value:
                        series.setdefault(tag, {})[int(row["step"])] = float(value)
    return series


def check(report: Path) -> None:
    events = EventAccumulator(str(report), size_guidance={"scalars": 0}).Reload()
    expected = tabulated(report)
    assert expected and set(events.Tags()["scalars"]) == set(expected), events.Tags()["scalars"]
    for tag, values in expected.items():
        found = events.Scalars(tag)
        assert [event.step for event in found] == list(values), tag
        assert all(math.isclose(event.value, values[event.step], rel_tol=1e-6) for event in found), tag
    print(f"TensorBoard read {sum(map(len, expected.values()))} values in {len(expected)} series, equal to the CSV")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("report", type=Path, nargs="?")
    choice.add_argument("--record", action="store_true")
    arguments = parser.parse_args()
    if arguments.record:
        print(record())
    else:
        check(arguments.report)
