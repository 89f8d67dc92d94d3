"""Writes tests/fixtures/bigru: what PyTorch computes for small BiGRU classifiers, in f32 and without dropout.

For each pooling: the states, logits, loss and gradients of a batch of ragged documents, some of several windows.
The poolings are equations 1 to 4 of the Greek Legal Code paper, as written. tests/numerics/bigru.rs holds nomolab
against them.
"""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn

FOLDER = Path(__file__).resolve().parent.parent / "fixtures" / "bigru"
VOCABULARY, VECTOR_WIDTH, UNITS, LAYERS = 23, 7, 17, 2
PATHS = ["Aa", "Ab", "Ba", "Cc", "Cd"]
WIDTHS = [3, 5]
# The lengths of each document's windows.
DOCUMENTS = [[41], [1], [9, 8, 9], [2], [20, 19], [5]]


class Classifier(nn.Module):
    def __init__(self, pooling: str, form: str | None) -> None:
        super().__init__()
        self.pooling, self.form = pooling, form
        self.word_embeddings = nn.Embedding(VOCABULARY, VECTOR_WIDTH)
        self.gru = nn.GRU(VECTOR_WIDTH, UNITS, LAYERS, bidirectional=True)
        if pooling == "label_wise":
            self.attention = nn.ModuleList(nn.Linear(2 * UNITS, width) for width in WIDTHS)
            self.classifier = nn.ModuleList(nn.Linear(2 * UNITS, width) for width in WIDTHS)
        else:
            self.attention = nn.Linear(2 * UNITS, 1) if pooling == "self_attention" else None
            self.classifier = nn.Linear(2 * UNITS, sum(WIDTHS))

    def states(self, windows: list[list[int]]) -> torch.Tensor:
        vectors = [self.word_embeddings(torch.tensor(window)) for window in windows]
        packed, _ = self.gru(nn.utils.rnn.pack_sequence(vectors, enforce_sorted=False))
        return torch.cat(nn.utils.rnn.unpack_sequence(packed))

    def summaries(self, states: torch.Tensor, attention: nn.Linear) -> torch.Tensor:
        """One for each of the attention's heads."""
        summaries = attention(states).softmax(0).T @ states
        return summaries / len(states) if self.form == "divided" else summaries

    def logits(self, states: torch.Tensor) -> torch.Tensor:
        if self.pooling == "max":
            return self.classifier(states.max(0).values)
        if self.pooling == "self_attention":
            return self.classifier(self.summaries(states, self.attention)[0])
        levels = zip(self.attention, self.classifier, strict=True)
        return torch.cat([(self.summaries(states, heads) * own.weight).sum(1) + own.bias for heads, own in levels])


def record(pooling: str, form: str | None) -> None:
    model = Classifier(pooling, form)
    parameters = dict(model.named_parameters())
    with torch.no_grad():
        for name, parameter in parameters.items():
            # Large enough to bend every gate; exact in 16 bits, to halve the file.
            parameter.copy_((torch.randn_like(parameter) * (1.0 if "word" in name else 0.25)).half())
    documents = [[torch.randint(VOCABULARY, (length,)).tolist() for length in lengths] for lengths in DOCUMENTS]
    labels = torch.stack([torch.randint(width, (len(documents),)) for width in WIDTHS])

    states = model.states([window for document in documents for window in document])
    logits = torch.stack([model.logits(own) for own in states.split([sum(lengths) for lengths in DOCUMENTS])])
    levels = zip(logits.split(WIDTHS, 1), labels, strict=True)
    loss = torch.stack([nn.functional.cross_entropy(*level) for level in levels]).mean()
    loss.backward()

    folder = FOLDER / (f"{pooling}-{form}" if form else pooling)
    folder.mkdir(parents=True, exist_ok=True)
    save_file({name: value.detach().half() for name, value in parameters.items()}, folder / "model.safetensors")
    expected = {"states": states.detach(), "logits": logits.detach(), "loss": loss.detach()[None]}
    expected |= {f"gradient.{name}": value.grad for name, value in parameters.items()}
    save_file(expected, folder / "expected.safetensors")
    (folder / "batch.json").write_text(json.dumps(list(zip(documents, labels.T.tolist(), strict=True))))
    topics = {"levels": ["volume", "chapter"], "paths": [list(path) for path in PATHS], "documents": [1] * len(PATHS)}
    shape = {"vector_width": VECTOR_WIDTH, "pooling": {pooling: form} if form else pooling}
    config = {
        "model_type": "bigru",
        "vocab_size": VOCABULARY,
        "hidden_size": UNITS,
        "num_hidden_layers": LAYERS,
        "bigru": shape | {"word_dropout": 0.0, "unk_token_id": 3},
        "nomolab": {"format": 1, "topics": topics | {"windows": 3, "name_weight": 0.0, "label_columns": []}},
    }
    (folder / "config.json").write_text(json.dumps(config))


def main() -> None:
    torch.manual_seed(0)
    record("max", None)
    for pooling in ("self_attention", "label_wise"):
        for form in ("sum", "divided"):
            record(pooling, form)


if __name__ == "__main__":
    main()
