"""Masked language modelling in Transformers, on random tokens. The figure is that of the median step."""

import statistics

import torch
from transformers import ModernBertConfig, ModernBertForMaskedLM, RobertaConfig, RobertaForMaskedLM

from peers import Options
from peers.steps import WARM_UP, train

# Layers, width, feed-forward width and vocabulary.
SHAPES = {
    ("roberta", "small"): (4, 256, 1024, 16384),
    ("roberta", "base"): (12, 768, 3072, 50264),
    ("modernbert", "small"): (4, 256, 640, 16384),
    ("modernbert", "base"): (22, 768, 1152, 50264),
}


def measure(options: Options) -> dict[str, float]:
    layers, width, inner, vocabulary = SHAPES[options.architecture, options.size]
    shape = {"vocab_size": vocabulary, "hidden_size": width, "num_hidden_layers": layers, "pad_token_id": 1}
    shape |= {"num_attention_heads": width // 64, "intermediate_size": inner}
    if options.architecture == "roberta":
        model = RobertaForMaskedLM(RobertaConfig(**shape, max_position_embeddings=514, type_vocab_size=1))
        head = model.lm_head
    else:
        model = ModernBertForMaskedLM(ModernBertConfig(**shape))
        head = torch.nn.Sequential(model.head, model.decoder)
    tokens = options.batch * options.seq_len

    def batch() -> list[torch.Tensor]:
        ids = torch.randint(5, vocabulary, (options.batch, options.seq_len))
        masked = torch.randperm(tokens)[: tokens * 15 // 100]
        return [ids, masked, torch.full((tokens,), -100).index_put((masked,), ids.flatten()[masked])]

    def loss(ids: torch.Tensor, masked: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        if not options.tuned:
            return model(ids, labels=labels.view_as(ids)).loss
        hidden = model.base_model(ids).last_hidden_state.flatten(0, 1)[masked]
        return torch.nn.functional.cross_entropy(head(hidden), labels[masked])

    seconds = train(options, model, loss, [batch() for _ in range(WARM_UP + options.steps)])
    return {"tokens_per_second": tokens / statistics.median(seconds)}
