"""Entropies as integers, so that equal ones compare equal in any order of summation."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from entrosift._kernels.logarithms import xlogx_table

# A float64 logarithm of a count has no more fraction bits than this.
_MOST_FRACTION_BITS = 48


class FixedPoint:
    """Arithmetic on entropies times the sample count, for counts up to `n_samples`."""

    def __init__(self, n_samples: int) -> None:
        largest = max(n_samples, 2)
        whole_bits = math.ceil(math.log2(largest * math.log2(largest) + 1))
        fraction_bits = min(63 - whole_bits, _MOST_FRACTION_BITS)
        self.xlogx = xlogx_table(largest, fraction_bits)
        self.one_bit = float(1 << fraction_bits)
        self._per_sample = self.one_bit * n_samples

    def entropy(self, counts: NDArray[np.integer]) -> int:
        """The entropy of `counts`, times their sum."""
        return int(self.xlogx[counts.sum()] - self.xlogx[counts].sum())

    def bits(self, fixed: ArrayLike) -> NDArray[np.float64]:
        """Convert to bits per sample."""
        return np.true_divide(fixed, self._per_sample)
