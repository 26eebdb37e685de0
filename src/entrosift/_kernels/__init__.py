"""Compiled kernels, and the choice among their builds for different instruction sets."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from entrosift._kernels import cpu

if TYPE_CHECKING:
    from entrosift._kernels.tiles import Build

AVAILABLE = tuple(name for name in cpu.supported() if find_spec(f"{__name__}.tiles32_{name}"))
INSTRUCTION_SET = os.environ.get("ENTROSIFT_SIMD", "").strip().lower() or AVAILABLE[-1]
if INSTRUCTION_SET not in AVAILABLE:
    raise ImportError(
        f"ENTROSIFT_SIMD={INSTRUCTION_SET} is not available on this machine: "
        f"unset it or choose one of {', '.join(AVAILABLE)}"
    )


def _build_of(kernel: str) -> Any:
    return import_module(f"{__name__}.{kernel}_{INSTRUCTION_SET}")


if TYPE_CHECKING:
    from entrosift._kernels import counting as counting
    from entrosift._kernels import lattice as lattice
    from entrosift._kernels import neighbours as neighbours
    from entrosift._kernels import relabelling as relabelling
    from entrosift._kernels import trees as trees
else:
    counting = _build_of("counting")
    lattice = _build_of("lattice")
    neighbours = _build_of("neighbours")
    relabelling = _build_of("relabelling")
    trees = _build_of("trees")

_TILES = {4: _build_of("tiles32"), 8: _build_of("tiles64")}


def tiles_for(values: NDArray[Any]) -> "Build":
    """The build of tiles.pyx whose lanes are as wide as the values."""
    return _TILES[values.itemsize]
