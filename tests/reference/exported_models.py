"""Checks that exported models give nomolab's answers in Transformers' pipelines.

python tests/reference/exported_models.py target/release/nomolab

It trains a masked LM, a tagger and a one-level topic model on the bundled samples, which takes about a minute.
"""

import argparse
import json
import re
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard
from seqeval.metrics.sequence_labeling import get_entities
from transformers import (
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    Pipeline,
)
from transformers import pipeline as make_pipeline

ASSETS = Path(__file__).resolve().parents[2] / "assets"
PARENT = ["--model", str(ASSETS / "starter")]
TOLERANCE = 1e-3
LOADERS = {
    "fill-mask": AutoModelForMaskedLM,
    "token-classification": AutoModelForTokenClassification,
    "text-classification": AutoModelForSequenceClassification,
}


class Lab:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder

    def run(self, *arguments: str) -> list[Any]:
        command = [self.binary, *arguments, "--json", "--sessions", "sessions"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def ask(self, command: str, model: str, texts: list[str]) -> list[Any]:
        (self.folder / "texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        return self.run(command, "texts.jsonl", "--model", model, "--precision", "f32")

    def pipeline(self, run: str, **options: str | int) -> Pipeline:
        """Exports a run, and opens it with the pipeline that its card names."""
        folder = self.folder / self.run("export", run)[0]["model"]
        task = ModelCard.load(folder / "README.md").data.pipeline_tag
        _, loading = LOADERS[task].from_pretrained(folder, output_loading_info=True)
        assert not any(loading.values()), loading
        return make_pipeline(task, model=str(folder), device="cpu", **options)


def sentences(split: str) -> list[str]:
    blocks = (ASSETS / f"sample-ner/{split}.conll").read_text().strip().split("\n\n")
    return [" ".join(line.split("\t")[0] for line in block.splitlines()) for block in blocks]


def check_ranking(ours: list[tuple[str, float]], theirs: list[tuple[str, float]]) -> None:
    assert [name for name, _ in ours] == [name for name, _ in theirs], (ours, theirs)
    assert all(abs(one[1] - other[1]) < TOLERANCE for one, other in zip(ours, theirs, strict=True)), (ours, theirs)


def check_masked(lab: Lab) -> None:
    (lab.folder / "corpus.txt").write_text("\n".join(sentences("train")))
    lab.run("pretrain", "corpus.txt", *PARENT, "--steps", "5", "--name", "lm")
    pipeline = lab.pipeline("lm")
    prompts = [re.sub(r" \w+ ", " <mask> ", text, count=1) for text in sentences("dev")[:20]]
    for prompt in prompts:
        ours = lab.run("fill", prompt, "--model", "lm", "--precision", "f32")[0]["masks"][0]["candidates"]
        check_ranking(
            [(found["spelling"].strip(), found["score"]) for found in ours],
            [(found["token_str"].strip(), found["score"]) for found in pipeline(prompt)],
        )
    print(f"fill-mask: the same top 5 and scores for {len(prompts)} prompts")


def spans_by_first_token(text: str, tokens: list[dict[str, Any]]) -> list[tuple[str, str, int]]:
    words = list(re.finditer(r"\S+", text))
    tags = [next(token["entity"] for token in tokens if token["end"] > word.start()) for word in words]
    spans = [(label, words[first].start(), words[last].end()) for label, first, last in get_entities(tags)]
    return [(label, text[start:end], end) for label, start, end in spans]


def check_entities(lab: Lab) -> None:
    plain = ["--context", "0", "--decoding", "greedy"]
    lab.run("train", "ner", str(ASSETS / "sample-ner"), "--epochs", "4", "--name", "ner", *PARENT, *plain)
    pipeline = lab.pipeline("ner")
    # Without punctuation there is one way to split the words.
    texts = [" ".join(word for word in text.split() if word.isalnum()) for text in sentences("dev")]
    count = grouped = 0
    for text, answer in zip(texts, lab.ask("tag", "ner", texts), strict=True):
        ours = [(found["label"], found["text"], found["end"]) for found in answer["entities"]]
        tokens = pipeline(text, ignore_labels=[])
        assert tokens[-1]["end"] == len(text), f"the pipeline cut this sentence at the window: {text}"
        assert ours == spans_by_first_token(text, tokens), (text, ours, tokens)
        count += len(ours)
        # The pipeline guesses words from offsets, and takes two tokens that share a first letter for two words.
        if all(one["end"] <= other["start"] for one, other in pairwise(tokens)):
            groups = pipeline(text, aggregation_strategy="first")
            theirs = [(it["entity_group"], text[it["start"] : it["end"]].strip(), it["end"]) for it in groups]
            assert ours == theirs, (text, ours, theirs)
            grouped += 1
    assert min(count, grouped) > len(texts) / 2, (count, grouped)
    print(f"token-classification: the same {count} entities in {len(texts)} sentences, {grouped} by its own grouping")


def check_topics(lab: Lab) -> None:
    data = ASSETS / "sample-topics"
    lab.run("train", "topics", str(data), "--level", "volume", "--steps", "20", "--name", "topics", *PARENT)
    pipeline = lab.pipeline("topics", truncation=True, top_k=3)
    texts = [json.loads(line)["text"] for line in (data / "dev.jsonl").read_text().splitlines()]
    texts.append(" ".join(texts))
    for answer, theirs in zip(lab.ask("classify", "topics", texts), pipeline(texts), strict=True):
        ours = answer["levels"]["volume"][:3]
        check_ranking(*[[(found["label"], found["score"]) for found in side] for side in (ours, theirs)])
    print(f"text-classification: the same top 3 and scores for {len(texts)} documents, one past the window")


def check_their_classifiers(lab: Lab) -> None:
    texts = sentences("dev")[:10]
    for problem, names in [
        ("single_label_classification", ["φόροι", "εργασία", "παιδεία"]),
        ("multi_label_classification", ["φόροι", "εργασία", "παιδεία"]),
        ("regression", ["βαθμός"]),
        (None, ["ναι"]),
    ]:
        folder, labels = lab.folder / f"theirs-{problem}", dict(enumerate(names))
        options = {"id2label": labels, "problem_type": problem, "initializer_range": 0.2, "dtype": "float32"}
        AutoModelForSequenceClassification.from_pretrained(ASSETS / "starter", **options).save_pretrained(folder)
        AutoTokenizer.from_pretrained(ASSETS / "starter").save_pretrained(folder)
        pipeline = make_pipeline("text-classification", model=str(folder), device="cpu", top_k=None)
        for answer, theirs in zip(lab.ask("classify", str(folder), texts), pipeline(texts), strict=True):
            sides = (answer["levels"]["label"], theirs)
            check_ranking(*[[(found["label"], found["score"]) for found in side] for side in sides])
    print(f"classifiers saved by Transformers: its scores for {len(texts)} texts, with each kind of output")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    binary = parser.parse_args().binary.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        for check in (check_masked, check_entities, check_topics, check_their_classifiers):
            check(Lab(binary, Path(scratch)))
