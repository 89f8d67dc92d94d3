"""Greek legal language models: ask them, train them, and read the documents and citations that they work on."""

import os
import sys

from nomolab import _native
from nomolab._native import Error, Model, UsageError, __version__, cite, distill, load, pretrain, resume, text, train

__all__ = [
    "Error",
    "Model",
    "UsageError",
    "__version__",
    "cite",
    "distill",
    "load",
    "pretrain",
    "resume",
    "text",
    "train",
]

# `-m` would run any nomolab.py in the working folder instead.
_native.set_program(sys.executable, os.path.join(os.path.dirname(__file__), "__main__.py"))
