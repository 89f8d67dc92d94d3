"""Times the training of nomolab's BiGRUs and of PyTorch's in turn on this machine, and prints a table.

    python tests/bench/bigru_versus_torch.py target/release/nomolab TOPICS [--methods max,att,lwan] [--units 200] ...

TOPICS is a folder with train.jsonl and dev.jsonl. Both sides train the same shape on the same words, at batch 16.
PyTorch is given every advantage: sparse updates of the word table, fused AdamW, label-wise attention in its cheap
form, and the best of f32 and bf16 on packed and on padded batches, though padding leaks into the backward direction.
Padding is not counted as tokens. Nothing else should be running.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import nn

from versus_peer import run

BATCH, DROPOUT, WARM_STEPS = 16, 0.2, 1
# Whether PyTorch uses bf16, and whether it packs its batches.
WAYS = {"f32": (False, False), "bf16": (True, False), "f32 packed": (False, True), "bf16 packed": (True, True)}

Example = tuple[torch.Tensor, int]


class Classifier(nn.Module):
    def __init__(self, method: str, words: int, labels: int, units: int, layers: int) -> None:
        super().__init__()
        self.method = method
        self.words = nn.Embedding(words, units, sparse=True)
        self.gru = nn.GRU(units, units, layers, bidirectional=True, dropout=DROPOUT if layers > 1 else 0.0)
        self.attention = None if method == "max" else nn.Linear(2 * units, labels if method == "lwan" else 1)
        self.output, self.dropout = nn.Linear(2 * units, labels), nn.Dropout(DROPOUT)

    def forward(self, ids: torch.Tensor, is_packed: bool) -> torch.Tensor:
        """`ids` is [length, batch], padded with -1."""
        vectors = self.dropout(self.words(ids.clamp(min=0)))
        if is_packed:
            packed = nn.utils.rnn.pack_padded_sequence(vectors, (ids >= 0).sum(0), enforce_sorted=False)
            states, _ = nn.utils.rnn.pad_packed_sequence(self.gru(packed)[0])
        else:
            states, _ = self.gru(vectors)
        blocked = torch.where(ids < 0, -torch.inf, 0.0)[..., None].to(states.dtype)
        if self.attention is None:
            return self.output(self.dropout((states + blocked).max(0).values))
        if self.method == "att":
            return self.output(self.dropout(((self.attention(states) + blocked).softmax(0) * states).sum(0)))
        states = self.dropout(states)
        return ((self.attention(states) + blocked).softmax(0) * self.output(states)).sum(0)


def torch_speed(model: Classifier, examples: list[Example], steps: int, is_bf16: bool, is_packed: bool) -> float:
    dense = [parameter for name, parameter in model.named_parameters() if not name.startswith("words")]
    optimizers = [torch.optim.AdamW(dense, 2e-3, fused=True), torch.optim.SparseAdam(model.words.parameters(), 2e-3)]
    tokens, started = 0, 0.0
    for step in range(WARM_STEPS + steps):
        if step == WARM_STEPS:
            tokens, started = 0, time.perf_counter()
        ids, labels = zip(*examples[step * BATCH : (step + 1) * BATCH], strict=True)
        with torch.autocast("cpu", torch.bfloat16, enabled=is_bf16):
            logits = model(nn.utils.rnn.pad_sequence(list(ids), padding_value=-1), is_packed)
        nn.functional.cross_entropy(logits.float(), torch.tensor(labels)).backward()
        nn.utils.clip_grad_norm_(dense, 1.0)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        tokens += sum(len(sequence) for sequence in ids)
    return tokens / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("topics", type=Path)
    parser.add_argument("--methods", default="max,att,lwan")
    parser.add_argument("--level", default="chapter")
    parser.add_argument("--precision", default="auto", help="nomolab's")
    for name, default in (("units", 200), ("layers", 1), ("seq-len", 512), ("steps", 100), ("torch-steps", 10)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    rows = [json.loads(line) for line in (given.topics / "train.jsonl").read_text().splitlines()]
    labels = {label: index for index, label in enumerate(sorted({row[given.level] for row in rows}))}
    rows = random.Random(0).sample(rows, BATCH * (WARM_STEPS + given.torch_steps))
    torch.set_flush_denormal(True)

    columns = ["tokens/s", *(f"PyTorch {way}" for way in WAYS), "nomolab", "ratio to the best"]
    print("|", " | ".join(columns), "|\n|" + " --- |" * len(columns))
    with tempfile.TemporaryDirectory() as scratch:
        for method in given.methods.split(","):
            names = ("level", "precision", "units", "layers", "seq_len", "steps")
            flags = [f"--{name.replace('_', '-')}={getattr(given, name)}" for name in names]
            flags += [f"--method=bigru-{method}", f"--batch={BATCH}", f"--dropout={DROPOUT}", "--device=cpu"]
            flags += [f"--eval-every={given.steps}", f"--name={method}", f"--sessions={scratch}", "--json"]
            ours = run([given.binary.resolve(), "train", "topics", given.topics, *flags], {})["tokens_per_second"]

            tokenizer = Tokenizer.from_file(f"{scratch}/{method}/model/tokenizer.json")
            tokenizer.enable_truncation(given.seq_len)
            examples = [(torch.tensor(tokenizer.encode(row["text"]).ids), labels[row[given.level]]) for row in rows]
            model = Classifier(method, tokenizer.get_vocab_size(), len(labels), given.units, given.layers)
            theirs = [torch_speed(model, examples, given.torch_steps, *way) for way in WAYS.values()]
            figures = " | ".join(f"{figure:,.0f}" for figure in (*theirs, ours))
            print(f"| bigru-{method} | {figures} | {ours / max(theirs):.2f}x |", flush=True)


if __name__ == "__main__":
    main()
