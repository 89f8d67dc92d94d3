"""Median milliseconds for one sequence through an encoder without a head, in ONNX Runtime and PyTorch."""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial

import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel

from peers import Options
from peers.steps import WARM_UP, seconds_each


class Encoder(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(name, add_pooling_layer=False, attn_implementation="eager").float()

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.model(ids).last_hidden_state


def measure(options: Options) -> dict[str, float]:
    def median_ms(work: Callable[..., object], given: object) -> float:
        return 1000 * statistics.median(seconds_each(work, [given] * (WARM_UP + options.steps)))

    encoder, ids, figures = Encoder(options.model).eval(), torch.randint(5, 9999, (1, options.seq_len)), {}
    with tempfile.TemporaryDirectory() as folder:
        torch.onnx.export(encoder, (ids,), f"{folder}/f32.onnx", input_names=["ids"], dynamo=False)
        quantize_dynamic(f"{folder}/f32.onnx", f"{folder}/int8.onnx")
        for kind in ("f32", "int8"):
            session = onnxruntime.InferenceSession(f"{folder}/{kind}.onnx")
            figures[f"onnxruntime_{kind}_ms"] = median_ms(partial(session.run, None), {"ids": ids.numpy()})
    with torch.inference_mode():
        figures["torch_f32_ms"] = median_ms(encoder, ids)
        figures["torch_bf16_ms"] = median_ms(encoder.bfloat16(), ids)
    return figures
