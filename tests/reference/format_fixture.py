"""Stores a run of each kind, stopped part way, with what this build answers: the fixture of a released format.

    python tests/reference/format_fixture.py target/release/nomolab tests/fixtures/format-2

It needs `zstd`. The data is that of format 1. Never make a released format's fixture again.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from transformers import ModernBertConfig, ModernBertForMaskedLM

NETWORK = "--steps 130 --eval-every 40 --seq-len 32 --keep 1 --device cpu --precision f32"
TOPICS = "train topics data/topics.jsonl --patience 0"
TAGGER = f"--model masked --lr 0.02 --dropout 0 --token-dropout 0 --decoding viterbi {NETWORK}"
TAG, CLASSIFY = "tag data/text.txt", "classify data/text.txt --top 1"
# Each run's command, a question for it, and the step after which it is stopped.
RUNS = {
    "masked": (f"pretrain data/corpus.txt --model seed --optimizer muon {NETWORK}", "fill 'του <mask> Αθηναίων'", 100),
    "tagger": (f"train ner data/entities.conll {TAGGER}", TAG, 100),
    "student": (f"distill data/corpus.txt --teacher tagger {TAGGER}", TAG, 100),
    "classifier": (f"{TOPICS} --model masked --lr 0.01 {NETWORK}", CLASSIFY, 100),
    "bigru": (f"{TOPICS} --method bigru-lwan --units 4 {NETWORK}", CLASSIFY, 100),
    "blend": (f"{TOPICS} --method blend --steps 40 --eval-every 2 --features 300 --min-child-weight 0.1", CLASSIFY, 4),
}


def nomolab(binary: Path, line: str) -> dict[str, Any]:
    return json.loads(subprocess.check_output([binary, *shlex.split(line), "--json"]))


def forget_working_folder(run: Path) -> None:
    here = f"{Path.cwd()}/".encode()
    for file in [run / "config.toml", run / "events.jsonl"]:
        file.write_bytes(file.read_bytes().replace(here, b""))
    for file in run.rglob("*.zst"):
        lines = subprocess.check_output(["zstd", "-dc", file])
        if here in lines:
            file.write_bytes(subprocess.check_output(["zstd"], input=lines.replace(here, b"")))


def stop_part_way(binary: Path, name: str, line: str, step: int) -> None:
    """Tries until the signal comes in time."""
    folder = Path("sessions", name)
    for _ in range(50):
        shutil.rmtree(folder, ignore_errors=True)
        run, journal = subprocess.Popen([binary, *shlex.split(line), "--name", name]), folder / "events.jsonl"
        while run.poll() is None and not (journal.exists() and f'"step":{step},' in journal.read_text()):
            pass
        run.terminate()
        if run.wait() == 3:
            shutil.rmtree(folder / "control")
            forget_working_folder(folder)
            return
    sys.exit(f"cannot stop {name}")


def main() -> None:
    binary, out = (Path(argument).resolve() for argument in sys.argv[1:])
    os.environ["RAYON_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(out.with_name("format-1") / "data", f"{scratch}/data")
        os.chdir(scratch)
        nomolab(binary, "tokenizer train data/corpus.txt --vocab-size 300 --out seed")
        torch.manual_seed(0)
        shape = {"hidden_size": 16, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
        ids = {f"{name}_token_id": id for name, id in [("bos", 0), ("cls", 0), ("pad", 1), ("eos", 2), ("sep", 2)]}
        ModernBertForMaskedLM(ModernBertConfig(vocab_size=300, **shape, **ids)).save_pretrained("seed")
        for name, (line, _, step) in RUNS.items():
            stop_part_way(binary, name, line, step)
        shutil.rmtree("seed")
        shutil.rmtree("sessions/.tokens")
        shutil.copytree(".", out)

        questions = [f"{question} --model {name} --precision f32" for name, (_, question, _) in RUNS.items()]
        answers = {line: nomolab(binary, line) for line in [*questions, *(f"resume {name}" for name in RUNS)]}
    for name in RUNS:
        del answers[f"resume {name}"]["model"], answers[f"resume {name}"]["tokens_per_second"]
    (out / "answers.json").write_text(json.dumps(answers, ensure_ascii=False, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
