"""A topics set as scikit-learn's TF-IDF n-grams, which `--config plain-bag` follows."""

import json

from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer

from peers import Options


def read(options: Options, held_out: str) -> list[tuple[csr_matrix, list[str]]]:
    """The matrix and the labels of the training split, and then of `held_out`."""
    vectorizer = TfidfVectorizer(ngram_range=(1, 3), max_features=200_000, strip_accents="unicode", sublinear_tf=True)
    splits = []
    for split, vectorize in (("train", vectorizer.fit_transform), (held_out, vectorizer.transform)):
        with (options.data / f"{split}.jsonl").open() as lines:
            rows = [json.loads(line) for line in lines]
        splits.append((vectorize(row["text"] for row in rows), [row[options.level] for row in rows]))
    return splits
