"""Checks `nomolab compare` on two taggers against SciPy's paired bootstrap over the same documents.

python tests/reference/scipy_bootstrap.py target/release/nomolab NER_DATA RUN RUN

The two draw different resamples, so an end of the interval may differ by a tenth of its width, and p by 0.03.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap
from seqeval.metrics.sequence_labeling import get_entities


def documents(text: str) -> list[set[tuple[str, int, int]]]:
    """Each document's entities."""
    found = []
    for document in filter(str.strip, text.split("-DOCSTART-\tO")):
        tags = [[line.split()[-1] for line in block.splitlines()] for block in document.strip().split("\n\n")]
        found.append(set(get_entities(tags)))
    return found


def difference(*counts: np.ndarray, axis: int) -> np.ndarray:
    right, total, other_right, other_total = (np.sum(count, axis=axis) for count in counts)
    return 2 * right / np.maximum(total, 1) - 2 * other_right / np.maximum(other_total, 1)


def main() -> None:
    binary, data, *runs = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([binary, "data", "convert", f"{data}/dev", f"{folder}/gold.conll"], check=True)
        for run in runs:
            subprocess.run([binary, "eval", data, "--model", run, "--json", "--predictions", f"{folder}/{run}"],
                           check=True, capture_output=True)  # fmt: skip
        gold, *answers = (documents(Path(folder, name).read_text()) for name in ["gold.conll", *runs])
    ours = json.loads(subprocess.run([binary, "compare", *runs, "--json"], check=True, capture_output=True).stdout)
    for row in [ours, *ours["labels"]]:
        counts = []
        for predicted in answers:
            own = [[{it for it in side if row.get("label", it[0]) == it[0]} for side in pair]
                   for pair in zip(gold, predicted, strict=True)]  # fmt: skip
            counts += [[len(one & other) for one, other in own], [len(one) + len(other) for one, other in own]]

        theirs = bootstrap(counts, difference, paired=True, method="percentile", n_resamples=50_000, rng=1)
        (low, high), resamples = theirs.confidence_interval, theirs.bootstrap_distribution
        p = min(1, 2 * min((resamples <= 0).mean(), (resamples >= 0).mean()))
        print(row.get("label", "micro"), np.round([*row["interval"], row["p"]], 4), np.round([low, high, p], 4))
        assert abs(row["difference"] - difference(*counts, axis=0)) < 1e-12
        assert np.allclose(row["interval"], [low, high], rtol=0, atol=0.1 * (high - low)) and abs(row["p"] - p) < 0.03


if __name__ == "__main__":
    main()
