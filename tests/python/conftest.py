"""The installed wheel, in an empty folder. `.ci/python` builds it and runs these tests."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import nomolab

ASSETS = Path(__file__).parents[2] / "assets"
TINY = {"size": "tiny", "vocab_size": 600, "batch": 4, "seq_len": 32}


def command(*words, status=0):
    """What the wheel's command prints: its lines of JSON, or for a failure its message."""
    done = subprocess.run([sys.executable, "-m", "nomolab", *map(str, words), "--json"], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else [json.loads(line) for line in done.stdout.splitlines()]


def topics(split):
    return [json.loads(line) for line in (ASSETS / f"sample-topics/{split}.jsonl").read_text().splitlines()]


def sentences(split):
    blocks = (ASSETS / f"sample-ner/{split}.conll").read_text().strip().split("\n\n")
    rows = ([line.split("\t") for line in block.splitlines() if "\t" in line] for block in blocks)
    return [{"words": [row[0] for row in own], "tags": [row[-1] for row in own]} for own in rows if own]


TEXTS = [" ".join(sentence["words"]) for sentence in sentences("train")]


@pytest.fixture(scope="session", autouse=True)
def folder(tmp_path_factory):
    # A shell starts its background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("lab"))
        patch.delenv("NOMOLAB_SESSIONS", raising=False)
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture(scope="session")
def masked(folder):
    return nomolab.pretrain(TEXTS, name="masked", steps=20, **TINY)


@pytest.fixture(scope="session")
def tagger(masked):
    data = {"train": sentences("train"), "dev": sentences("dev")}
    return nomolab.train("ner", data, model="masked", name="tagger", epochs=4, lr=1e-2, decoding="viterbi")
