"""Compiled kernels, and the choice among their builds for different instruction sets."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

from entrosift._kernels import cpu

AVAILABLE = tuple(name for name in cpu.supported() if find_spec(f"{__name__}.tiles32_{name}"))
INSTRUCTION_SET = os.environ.get("ENTROSIFT_SIMD", "").strip().lower() or AVAILABLE[-1]
if INSTRUCTION_SET not in AVAILABLE:
    raise ImportError(
        f"ENTROSIFT_SIMD={INSTRUCTION_SET} is not available on this machine: "
        f"unset it or choose one of {', '.join(AVAILABLE)}"
    )


def _build_of(kernel: str) -> ModuleType:
    return import_module(f"{__name__}.{kernel}_{INSTRUCTION_SET}")


if TYPE_CHECKING:
    from entrosift._kernels import tiles as tiles32
    from entrosift._kernels import tiles as tiles64
else:
    tiles32 = _build_of("tiles32")
    tiles64 = _build_of("tiles64")

__all__ = ["AVAILABLE", "INSTRUCTION_SET", "tiles32", "tiles64"]
