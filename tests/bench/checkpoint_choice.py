"""Whether choosing a tagger's checkpoint by its dev score picks noise.

    python tests/bench/checkpoint_choice.py target/release/nomolab RUN_FOLDER DEV_FOLDER

The run needs a checkpoint at each evaluation: give it `--keep 99`, and its `eval-every` as `--save-every`.
A checkpoint is chosen on a random half of dev's files, and held against the last one on that half and on the other.
The decay that unused words' rows still owe is left out, so a score may differ from the run's own by a few hundredths.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from seqeval.metrics.sequence_labeling import get_entities

import conll

HALVINGS = 2000


def counts(binary: str, run: Path, checkpoint: Path, dev: Path) -> list[tuple[int, int]]:
    """For each file, twice the entities that are right, and those given and found."""
    with tempfile.TemporaryDirectory() as scratch:
        model, out = shutil.copytree(run / "model", Path(scratch, "model")), Path(scratch, "found.conll")
        weights = {name.removeprefix("weights."): it for name, it in load_file(checkpoint).items()}
        save_file({name: weights[name] for name in load_file(model / "model.safetensors")}, model / "model.safetensors")
        subprocess.run([binary, "eval", dev, "--model", model, "--predictions", out], check=True, capture_output=True)
        predicted = iter(conll.read(out))
    rows = []
    for path in conll.files(dev):
        pairs = [(sentence.tags, next(predicted).tags) for sentence in conll.read(path)]
        gold, found = (set(get_entities(list(side))) for side in zip(*pairs, strict=True))
        rows.append((2 * len(gold & found), len(gold) + len(found)))
    return rows


def main() -> None:
    binary, run, dev = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    table = np.array([counts(binary, run, it, dev) for it in sorted((run / "checkpoints").glob("*.safetensors"))])

    def scores(files: np.ndarray) -> np.ndarray:
        right, total = table[:, files].sum(axis=1).T
        return 100 * right / total

    random, leads = np.random.default_rng(1), []
    for _ in range(HALVINGS):
        seen, unseen = map(scores, np.array_split(random.permutation(table.shape[1]), 2))
        leads.append([half[seen.argmax()] - half[-1] for half in (seen, unseen)])
    print("F1 of each checkpoint:", scores(np.arange(table.shape[1])).round(1))
    print("the chosen one's lead: {:+.2f} on its own half, {:+.2f} on the other".format(*np.mean(leads, axis=0)))


if __name__ == "__main__":
    main()
