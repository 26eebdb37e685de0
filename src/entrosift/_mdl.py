"""Fayyad and Irani's bins for the genes of one block."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from entrosift._blocks import Block, SparseBlock
from entrosift._kernels import mdl
from entrosift._labels import Labels
from entrosift._sorting import SortedGenes, sort_genes
from entrosift.ranking import lane_sweep

_ROUNDING = 1e-6


class Splits(NamedTuple):
    """The genes that might be cut, sorted, and what mdl.find_cuts finds in them."""

    tried: NDArray[np.bool_]
    genes: SortedGenes
    counts: NDArray[np.int64]
    places: NDArray[np.int64]

    def for_all_genes(self, values: NDArray[Any]) -> NDArray[Any]:
        result = np.zeros(len(self.tried), values.dtype)
        result[self.tried] = values
        return result


def split(block: Block, labels: Labels, count_candidates: bool = True) -> Splits:
    tried = _might_be_cut(block, labels)
    if not (tried.all() or isinstance(block, SparseBlock)):
        block = block[:, tried] if block.flags.f_contiguous else block.compress(tried, axis=1)
    genes = sort_genes(block, labels.codes, labels.counts)
    n_classes, xlogx = len(labels.classes), labels.fixed.xlogx
    return Splits(tried, genes, *mdl.find_cuts(*genes, n_classes, xlogx, count_candidates))


def entropies(block: Block, labels: Labels) -> list[NDArray[np.int64]]:
    """See mdl.bin_entropies."""
    found = split(block, labels)
    both = mdl.bin_entropies(*found.genes, *found[2:], labels.counts, labels.fixed.xlogx)
    return [found.for_all_genes(values) for values in both]


def _might_be_cut(block: Block, labels: Labels) -> NDArray[np.bool_]:
    """Most genes fail at their first cut, which the much faster lane sweep can tell.

    One side of that cut has at least the gene's Info as its entropy, and so at least 2**Info
    classes. That bounds the cost of the cut from below.
    """
    swept = lane_sweep(block, labels)
    if swept is None:
        return np.ones(block.shape[1], dtype=bool)
    gain, _, _, n_cuts = swept
    k, bits = len(labels.classes), labels.fixed.bits
    info = bits(labels.entropy - gain)
    spread = info * np.ceil(np.exp2(info) - _ROUNDING) - k * bits(labels.entropy)
    spread[n_cuts < 0] = -k * math.log2(k)  # the observed samples' entropy is not known
    cost = np.log2(np.maximum(abs(n_cuts) - (n_cuts < 0), 1)) + math.log2(3**k - 2) + spread
    tried = gain / labels.fixed.one_bit > np.maximum(cost - _ROUNDING, 0)
    tried[0] = True  # kernels take no empty block
    return tried if tried.mean() < 0.8 else np.ones_like(tried)
