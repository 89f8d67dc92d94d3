"""Write the weight files in tests/fixtures/torch: the same few tensors in every format that nomolab reads."""

from collections import OrderedDict
from pathlib import Path

import torch
from safetensors.torch import save_file

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "torch"


def state_dict() -> OrderedDict[str, torch.Tensor]:
    weight = torch.arange(6, dtype=torch.float32).reshape(2, 3) / 2 - 1
    tensors = OrderedDict(
        weight=weight,
        tied=weight,
        transposed=weight.t(),
        row=weight[1],
        column=weight[:, 1],
        scalar=weight[1, 2],
        empty=torch.zeros(0, 3),
        parameter=torch.nn.Parameter(weight.clone()),
        f16=weight.half(),
        bf16=weight.bfloat16(),
        f64=weight.double(),
        position_ids=torch.arange(3).expand(2, -1),
        negative=torch.tensor([-100], dtype=torch.int32),
        mask=weight > 0,
        complex=torch.ones(1, dtype=torch.complex64),
    )
    # Module.state_dict() attaches this attribute.
    vars(tensors)["_metadata"] = OrderedDict({"": {"version": 1}})
    return tensors


def main() -> None:
    tensors = state_dict()
    FIXTURES.mkdir(parents=True, exist_ok=True)
    torch.save(tensors, FIXTURES / "zip.bin")
    torch.save(tensors, FIXTURES / "legacy.bin", _use_new_zipfile_serialization=False)
    torch.save(dict(tensors), FIXTURES / "protocol4.bin", _use_new_zipfile_serialization=False, pickle_protocol=4)
    copies = {name: tensor.detach().contiguous().clone() for name, tensor in tensors.items()}
    save_file(copies, FIXTURES / "weights.safetensors", metadata={"format": "pt"})


if __name__ == "__main__":
    main()
