"""Measures what a user would pick instead of nomolab, and prints one line of JSON. versus_peer.py runs both sides.

    python tests/bench/peer.py pretrain --size small --batch 16 --seq-len 128 [--tuned] [--f32]
    python tests/bench/peer.py pretrain --architecture modernbert --optimizer muon --tuned
    python tests/bench/peer.py encode --seq-len 4096 --model answerdotai/ModernBERT-base
    python tests/bench/peer.py ner --data NER/train [--model FacebookAI/xlm-roberta-base]
    python tests/bench/peer.py infer --seq-len 32 [--model FacebookAI/xlm-roberta-base]
    python tests/bench/peer.py tokenizer --data GAZETTE/train
    python tests/bench/peer.py svm --data TOPICS --level subject
    python tests/bench/peer.py trees --data TOPICS --level subject --steps 1
    python tests/bench/peer.py crf --data NER --steps 100

Each job is a file in peers/, and imports only its own packages of requirements.txt.
"""

import argparse
import importlib
import json
from pathlib import Path

from peers import Options

JOBS = ["pretrain", "ner", "infer", "encode", "tokenizer", "svm", "trees", "crf"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--model", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--architecture", choices=["roberta", "modernbert"], default="roberta")
    parser.add_argument("--optimizer", choices=["adamw", "muon"], default="adamw")
    parser.add_argument("--size", choices=["small", "base"], default="small")
    parser.add_argument("--level", default="volume")
    for name, default in (("batch", 8), ("seq-len", 128), ("steps", 30), ("max-depth", 5), ("min-child-weight", 2)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--tuned", action="store_true", help="the head on masked positions only, and torch.compile")
    parser.add_argument("--f32", action="store_true", help="faster on a CPU without bf16 instructions")
    options = Options(**vars(parser.parse_args()))
    if options.data is None and options.job not in ("pretrain", "infer", "encode"):
        parser.error(f"{options.job} needs --data")
    print(json.dumps(importlib.import_module(f"peers.{options.job}").measure(options)))


if __name__ == "__main__":
    main()
