"""Times PyTorch, and trains as Transformers documents it: bf16 autocast, clipping and the fused AdamW, or Muon."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch

from peers import Options

# Steps that come before the timed ones, for allocation and compilation.
WARM_UP = 2

Input = TypeVar("Input")


def seconds_each(work: Callable[[Input], object], inputs: Iterable[Input]) -> list[float]:
    """The time of each input after the warm-up."""
    seconds = []
    for item in inputs:
        started = time.perf_counter()
        work(item)
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    return seconds[WARM_UP:]


class Loss(torch.nn.Module):
    """DistributedDataParallel sums the gradients of a module's own forward pass."""

    def __init__(self, model: torch.nn.Module, loss_of: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.model, self.forward = model, loss_of


def train(
    options: Options,
    model: torch.nn.Module,
    loss_of: Callable[..., torch.Tensor],
    batches: Iterable[Sequence[torch.Tensor]],
) -> list[float]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model.to(device).train()
    named = dict(model.named_parameters())
    matrices = [key for key in named if options.optimizer == "muon" and ".layer" in key and named[key].dim() == 2]
    others = [parameter for key, parameter in named.items() if key not in matrices]
    optimizers: list[torch.optim.Optimizer] = [torch.optim.AdamW(others, 5e-5, fused=True)]
    if matrices:
        optimizers.append(torch.optim.Muon([named[key] for key in matrices], 5e-5, adjust_lr_fn="match_rms_adamw"))
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        loss_of = torch.nn.parallel.DistributedDataParallel(Loss(model, loss_of), gradient_as_bucket_view=True)
    if options.tuned:
        loss_of = torch.compile(loss_of)

    def step(batch: Sequence[torch.Tensor]) -> None:
        with torch.autocast(device, torch.bfloat16, enabled=not options.f32):
            loss = loss_of(*(tensor.to(device) for tensor in batch))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.step()
        model.zero_grad()

    return seconds_each(step, batches)
