"""scikit-learn's linear SVM at one level, from the files to the test score."""

import time

from sklearn.svm import LinearSVC

from peers import Options, bag


def measure(options: Options) -> dict[str, float]:
    started = time.perf_counter()
    train, test = bag.read(options, "test")
    return {"micro_f1": LinearSVC().fit(*train).score(*test), "seconds": time.perf_counter() - started}
