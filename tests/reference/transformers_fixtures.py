"""Writes tests/fixtures/transformers: what Transformers computes for tiny models, in f32 and without dropout.

For RoBERTa and ModernBERT under each kind of head: logits, loss and gradients on the first batch, then the weights
after ten clipped steps of AdamW or Muon. tests/numerics/transformers.rs holds nomolab against them.
"""

import json
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from safetensors.torch import save_file
from transformers import (
    ModernBertConfig,
    ModernBertForMaskedLM,
    ModernBertForSequenceClassification,
    ModernBertForTokenClassification,
    PreTrainedModel,
    RobertaConfig,
    RobertaForMaskedLM,
    RobertaForSequenceClassification,
    RobertaForTokenClassification,
    RobertaModel,
    RobertaPreTrainedModel,
)
from transformers.modeling_outputs import SequenceClassifierOutput as Output

FOLDER = Path(__file__).resolve().parent.parent / "fixtures" / "transformers"
VOCABULARY = 301
TAGS = ["O", "B-ORG", "I-ORG", "B-GPE", "I-GPE"]
# Not the usual 1, so that positions have to start at the pad id plus one.
PAD = 3
OPTIMIZER = {"learning_rate": 1e-3, "beta1": 0.9, "beta2": 0.98, "epsilon": 1e-6, "weight_decay": 0.1, "clip": 1.0}

MUON = {"learning_rate": 3e-3, "momentum": 0.9}

Sequence = dict[str, list[int]]


def random_batch(classes: int, share: float) -> list[Sequence]:
    """Three sequences of unlike lengths; a label of -100 is no target."""
    batch = []
    for length in (11, 101, int(torch.randint(2, 40, ()))):
        labels = torch.randint(classes, (length,)).masked_fill(torch.rand(length) >= share, -100)
        batch.append({"ids": torch.randint(5, VOCABULARY, (length,)).tolist(), "labels": labels.tolist()})
    return batch


def random_documents(widths: list[int]) -> list[Sequence]:
    """Sequences with a label for each level."""
    return [{"ids": s["ids"], "labels": [int(torch.randint(n, ())) for n in widths]} for s in random_batch(2, 0)]


class Hierarchy(RobertaPreTrainedModel):
    """nomolab's head for several levels: the mean of all tokens, and a softmax over each level's nodes."""

    WIDTHS = (2, 3)

    def __init__(self, config: RobertaConfig) -> None:
        super().__init__(config)
        self.roberta = RobertaModel(config, add_pooling_layer=False)
        self.hierarchy = torch.nn.Linear(config.hidden_size, sum(self.WIDTHS))

    def forward(self, ids: torch.Tensor, attention_mask: torch.Tensor, labels: torch.Tensor) -> Output:
        hidden = self.roberta(ids, attention_mask=attention_mask).last_hidden_state
        logits = self.hierarchy((hidden * attention_mask[..., None]).sum(1) / attention_mask.sum(1, keepdim=True))
        levels = zip(logits.split(list(self.WIDTHS), 1), labels.T, strict=True)
        loss = torch.stack([torch.nn.functional.cross_entropy(*level) for level in levels]).mean()
        return Output(loss=loss, logits=logits)


def topics(levels: list[str], paths: list[str]) -> dict[str, Any]:
    """What nomolab adds to a classifier's config; each letter of a path is a label."""
    labels = {"levels": levels, "paths": [list(path) for path in paths], "documents": [1] * len(paths)}
    return {"format": 1, "topics": labels | {"windows": 1, "name_weight": 0.0, "label_columns": []}}


def padded(batch: list[Sequence], key: str, padding: int) -> torch.Tensor:
    rows = [torch.tensor(sequence[key]) for sequence in batch]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)


def muon_for(matrices: list[torch.Tensor]) -> torch.optim.Muon:
    rate, decay = MUON["learning_rate"], OPTIMIZER["weight_decay"]
    return torch.optim.Muon(matrices, rate, decay, MUON["momentum"], adjust_lr_fn="match_rms_adamw")


def record_stock_muon() -> None:
    """Three steps of torch.optim.Muon as it ships, from weights of zero.

    It iterates in bf16, whose rounding would swamp the weak directions of a tiny model's gradient, so these are random.
    """
    matrices = {"tall": torch.zeros(72, 24), "wide": torch.zeros(24, 72)}
    muon, expected = muon_for(list(matrices.values())), {}
    for step in range(3):
        for name, matrix in matrices.items():
            expected[f"gradient.{step}.{name}"] = matrix.grad = torch.randn_like(matrix)
        muon.step()
    save_file(expected | matrices, FOLDER / "muon.safetensors")


def record(name: str, model: PreTrainedModel, batches: list[list[Sequence]], has_muon: bool = False) -> None:
    parameters = dict(model.named_parameters())
    with torch.no_grad():
        for key, parameter in parameters.items():
            # Far from the usual zeros and ones, which would hide mistakes; exact in 16 bits, to halve the file.
            spread = 0.08 if parameter.dim() > 1 else 0.2
            parameter.copy_((torch.randn_like(parameter) * spread + ("orm.weight" in key)).half())
    folder = FOLDER / name
    folder.mkdir(parents=True, exist_ok=True)
    model.config.architectures = [type(model).__name__]
    model.config.to_json_file(folder / "config.json")
    save_file({key: value.detach().half() for key, value in parameters.items()}, folder / "model.safetensors")

    matrices = {key: p for key, p in parameters.items() if has_muon and p.dim() > 1 and ".layer" in key}
    muons = [muon_for(list(matrices.values()))] if matrices else []
    others = [parameter for key, parameter in parameters.items() if key not in matrices]
    groups = [
        {"params": [p for p in others if p.dim() > 1], "weight_decay": OPTIMIZER["weight_decay"]},
        {"params": [p for p in others if p.dim() == 1], "weight_decay": 0.0},
    ]
    betas = (OPTIMIZER["beta1"], OPTIMIZER["beta2"])
    optimizer = torch.optim.AdamW(groups, OPTIMIZER["learning_rate"], betas, OPTIMIZER["epsilon"])
    expected: dict[str, torch.Tensor] = {}
    losses = []
    for step, batch in enumerate(batches):
        ids, labels = padded(batch, "ids", PAD), padded(batch, "labels", -100)
        output = model(ids, attention_mask=ids != PAD, labels=labels)
        output.loss.backward()
        losses.append(output.loss.item())
        if step == 0:
            expected["logits"] = (output.logits[labels != -100] if output.logits.dim() == 3 else output.logits).detach()
            expected |= {f"gradient.{key}": value.grad.clone() for key, value in parameters.items()}
        torch.nn.utils.clip_grad_norm_(parameters.values(), OPTIMIZER["clip"])
        optimizer.step()
        # In f32, so that ten steps can be compared as closely as AdamW's.
        with patch.object(torch, "bfloat16", torch.float32):
            for muon in muons:
                muon.step()
        model.zero_grad()
    expected |= {f"trained.{key}": value.detach() for key, value in parameters.items()}
    save_file(expected, folder / "expected.safetensors")
    steps = {"optimizer": OPTIMIZER, "batches": batches, "losses": losses} | ({"muon": MUON} if has_muon else {})
    (folder / "steps.json").write_text(json.dumps(steps))


def record_modernbert() -> None:
    """Windows narrower than the sequences; then mmBERT's one theta; then every bias, and local layers at both ends."""
    shape: dict[str, Any] = {"vocab_size": VOCABULARY, "hidden_size": 32, "num_attention_heads": 2}
    shape |= {"num_hidden_layers": 3, "intermediate_size": 24, "local_attention": 16, "global_attn_every_n_layers": 2}
    shape |= {f"{token}_token_id": PAD for token in ("pad", "bos", "eos", "cls", "sep")}
    masked = ModernBertForMaskedLM(ModernBertConfig(**shape))
    record("modern-masked", masked, [random_batch(VOCABULARY, 0.3) for _ in range(10)], has_muon=True)
    config = ModernBertConfig(**shape, local_rope_theta=160_000.0, id2label=dict(enumerate(TAGS)))
    record("modern-tagger", ModernBertForTokenClassification(config), [random_batch(len(TAGS), 0.9) for _ in range(10)])
    shape |= {f"{part}_bias": True for part in ("norm", "attention", "mlp", "classifier")}
    shape |= {"layer_types": ["sliding_attention", "full_attention", "sliding_attention"], "classifier_pooling": "mean"}
    config = ModernBertConfig(**shape, num_labels=3, nomolab=topics(["label"], ["a", "b", "c"]))
    record("modern-classifier", ModernBertForSequenceClassification(config), [random_documents([3]) for _ in range(10)])


def main() -> None:
    torch.manual_seed(0)
    shape: dict[str, Any] = {
        "vocab_size": VOCABULARY,
        "hidden_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 256,
        "max_position_embeddings": 101 + PAD + 1,
        "type_vocab_size": 1,
        "pad_token_id": PAD,
        "hidden_dropout_prob": 0.0,
        "attention_probs_dropout_prob": 0.0,
    }
    record("masked", RobertaForMaskedLM(RobertaConfig(**shape)), [random_batch(VOCABULARY, 0.15) for _ in range(10)])
    tagger = RobertaForTokenClassification(RobertaConfig(**shape, id2label=dict(enumerate(TAGS))))
    record("tagger", tagger, [random_batch(len(TAGS), 0.9) for _ in range(10)])

    shape["num_hidden_layers"] = 1
    flat = RobertaConfig(**shape, num_labels=3, nomolab=topics(["label"], ["a", "b", "c"]))
    record("classifier", RobertaForSequenceClassification(flat), [random_documents([3]) for _ in range(10)])
    nested = RobertaConfig(**shape, nomolab=topics(["volume", "chapter"], ["Aa", "Ab", "Ba"]))
    record("hierarchy", Hierarchy(nested), [random_documents(list(Hierarchy.WIDTHS)) for _ in range(10)])

    record_modernbert()
    shape |= {"hidden_size": 32, "intermediate_size": 48}
    tagger = RobertaForTokenClassification(RobertaConfig(**shape, id2label=dict(enumerate(TAGS))))
    record("muon-tagger", tagger, [random_batch(len(TAGS), 0.9) for _ in range(10)], has_muon=True)
    record_stock_muon()


if __name__ == "__main__":
    main()
