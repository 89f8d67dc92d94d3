"""The other side of each comparison. Every job is a module with `measure(options)`, which returns its figures."""

from dataclasses import dataclass
from pathlib import Path


@dataclass
class Options:
    job: str
    data: Path
    model: str
    architecture: str
    optimizer: str
    size: str
    level: str
    batch: int
    seq_len: int
    steps: int
    max_depth: int
    min_child_weight: int
    tuned: bool
    f32: bool
