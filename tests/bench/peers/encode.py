"""Median milliseconds for one sequence through an encoder without a head, in Transformers with bf16."""

import statistics

import torch
from transformers import AutoModel

from peers import Options
from peers.steps import WARM_UP, seconds_each


def measure(options: Options) -> dict[str, float]:
    model = AutoModel.from_pretrained(options.model, dtype=torch.bfloat16).eval()
    ids = torch.randint(5, 9999, (1, options.seq_len))
    with torch.inference_mode():
        return {"milliseconds": 1000 * statistics.median(seconds_each(model, [ids] * (WARM_UP + options.steps)))}
