"""Prints scikit-learn's scores for the case in src/metrics/topics.rs: all, frequent, few-shot and zero-shot labels."""

from sklearn.metrics import precision_recall_fscore_support

GOLD = list("aaaaabbbcccddeef")
PREDICTED = list("aaabcbbgccadeeaa")
TRAINING_COUNTS = {"a": 11, "b": 40, "c": 10, "d": 1, "e": 0, "g": 3, "h": 12}
GROUPS = [range(100), range(11, 100), range(1, 11), range(1)]


def averaged(labels: list[str], average: str) -> list[float]:
    scores = precision_recall_fscore_support(GOLD, PREDICTED, labels=labels, average=average, zero_division=0)
    return [round(float(score), 10) for score in scores[:3]]


def main() -> None:
    for counts in GROUPS:
        labels = [label for label in sorted({*GOLD, *PREDICTED}) if TRAINING_COUNTS.get(label, 0) in counts]
        support = sum(label in labels for label in GOLD)
        print(f"({averaged(labels, 'micro')}, {averaged(labels, 'macro')}, {support}, {len(labels)}),")


if __name__ == "__main__":
    main()
