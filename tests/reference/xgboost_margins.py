"""Writes tests/fixtures/xgboost/margins.json: made-up sparse rows, and the margins that XGBoost gives them."""

import json
from pathlib import Path

import numpy as np
import xgboost
from scipy.sparse import csr_matrix

OUTPUT = Path(__file__).parent.parent / "fixtures" / "xgboost" / "margins.json"
TRAINING_ROWS, UNSEEN_ROWS, COLUMNS, CLASSES, ROUNDS = 200, 30, 16, 5, 6
# Class 2 has no rows, and class 4 too few to fork.
SHARES = [0.45, 0.3, 0.0, 0.24, 0.01]
GROWTH = {"eta": 0.5, "max_depth": 3, "min_child_weight": 3.0}


def main() -> None:
    random = np.random.default_rng(0)
    shape = (TRAINING_ROWS + UNSEEN_ROWS, COLUMNS)
    labels = random.choice(CLASSES, shape[0], p=SHARES)
    # A class shows both in which cells are present and in how large they are. Column 0 is never absent.
    presence, size = random.uniform(0.1, 0.6, (CLASSES, COLUMNS)), random.integers(20, 99, (CLASSES, COLUMNS))
    presence[:, 0] = 1.0
    cells = random.integers(1, size[labels]) * (random.random(shape) < presence[labels])
    rows = csr_matrix(cells.astype(np.float32))
    settings = GROWTH | {"objective": "multi:softprob", "num_class": CLASSES, "tree_method": "hist"}
    booster = xgboost.train(settings, xgboost.DMatrix(rows[:TRAINING_ROWS], labels[:TRAINING_ROWS]), ROUNDS)
    margins = booster.predict(xgboost.DMatrix(rows), output_margin=True)
    case = GROWTH | {
        "xgboost": xgboost.__version__,
        "rounds": ROUNDS,
        "cells": cells.tolist(),
        "labels": labels[:TRAINING_ROWS].tolist(),
        "margins": margins.astype(float).round(5).tolist(),
    }
    OUTPUT.parent.mkdir(exist_ok=True)
    OUTPUT.write_text(json.dumps(case, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
