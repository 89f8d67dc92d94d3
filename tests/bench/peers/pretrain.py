"""Masked language modelling in Transformers, on random tokens. The figure is that of the median step."""

import statistics

import torch
from transformers import RobertaConfig, RobertaForMaskedLM

from peers import Options
from peers.steps import WARM_UP, train

# Layers, width and vocabulary.
SIZES = {"small": (4, 256, 16384), "base": (12, 768, 50264)}


def measure(options: Options) -> dict[str, float]:
    layers, width, vocabulary = SIZES[options.size]
    config = RobertaConfig(
        vocab_size=vocabulary,
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=width // 64,
        intermediate_size=4 * width,
        max_position_embeddings=514,
        type_vocab_size=1,
    )
    model, tokens = RobertaForMaskedLM(config), options.batch * options.seq_len

    def batch() -> list[torch.Tensor]:
        ids = torch.randint(5, vocabulary, (options.batch, options.seq_len))
        masked = torch.randperm(tokens)[: tokens * 15 // 100]
        return [ids, masked, torch.full((tokens,), -100).index_put((masked,), ids.flatten()[masked])]

    def loss(ids: torch.Tensor, masked: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        if not options.tuned:
            return model(ids, labels=labels.view_as(ids)).loss
        hidden = model.roberta(ids).last_hidden_state.flatten(0, 1)[masked]
        return torch.nn.functional.cross_entropy(model.lm_head(hidden), labels[masked])

    seconds = train(options, model, loss, [batch() for _ in range(WARM_UP + options.steps)])
    return {"tokens_per_second": tokens / statistics.median(seconds)}
