"""Rounds of xgboost at one level, and the dev score after them. Making the matrix is not timed."""

import time

import numpy as np
import xgboost

from peers import Options, bag


def measure(options: Options) -> dict[str, float]:
    (rows, labels), (dev_rows, dev_labels) = bag.read(options, "dev")
    classes, targets = np.unique(labels, return_inverse=True)
    settings = {"objective": "multi:softprob", "num_class": len(classes), "tree_method": "hist"}
    growth = {"eta": 0.3, "max_depth": options.max_depth, "min_child_weight": options.min_child_weight}
    matrix = xgboost.QuantileDMatrix(rows, targets)
    started = time.perf_counter()
    booster = xgboost.train(settings | growth, matrix, options.steps)
    seconds = time.perf_counter() - started
    answers = classes[booster.predict(xgboost.DMatrix(dev_rows)).argmax(1)]
    return {"micro_f1": float(np.mean(answers == dev_labels)), "seconds": seconds}
