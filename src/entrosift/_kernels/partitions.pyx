"""Partitions of the samples into blocks that agree on a growing list of genes."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy

from entrosift._kernels.common cimport code

import numpy as np


@cython.final
cdef class Partition:
    """Blocks are stretches of `order`. Splits are stable, so classes stay grouped in a block.

    `born[i]` is the number of genes after which position i began a block. That keeps every
    earlier partition readable.
    """

    cdef int32_t[::1] _order, _born
    cdef int32_t[::1] moved, seen, level_counts
    cdef int32_t[:, ::1] divisible  # two lists of the starts and stops of blocks of two or more
    cdef int current
    cdef readonly Py_ssize_t n_divisible, n_genes
    cdef readonly object order, born

    def __cinit__(self, order, Py_ssize_t n_levels):
        cdef Py_ssize_t n = len(order)
        self._order = self.order = np.array(order, dtype=np.int32)
        self._born = self.born = np.full(n, INT32_MAX, dtype=np.int32)
        self._born[0] = 0
        self.moved, self.seen = np.empty((2, n), dtype=np.int32)
        self.level_counts = np.zeros(n_levels, dtype=np.int32)
        self.divisible = np.empty((2, n + 2), dtype=np.int32)
        self.divisible[0, 0], self.divisible[0, 1] = 0, n
        self.n_divisible = n > 1

    def split(self, const code[:, :] bins):
        """Refine by each column of a samples x genes table in turn."""
        cdef Py_ssize_t gene, block, n_blocks
        cdef const int32_t* blocks
        with nogil:
            for gene in range(bins.shape[1]):
                self.n_genes += 1
                blocks, n_blocks = &self.divisible[self.current, 0], self.n_divisible
                self.current, self.n_divisible = 1 - self.current, 0
                for block in range(n_blocks):
                    split_block(
                        self, &bins[0, gene], bins.strides[0], blocks[2 * block],
                        blocks[2 * block + 1],
                    )

    def mixed_blocks(self, const int32_t[::1] labels, const int64_t[::1] xlogx):
        """Describe the blocks that hold more than one label. `order` must group the labels.

        Returns their samples, the end of each run of one label among those, the number of runs
        up to the end of each block, and the labels' fixed-point entropy given the partition.
        """
        cdef Py_ssize_t n = self._order.shape[0], block, i, first, stop, run
        cdef Py_ssize_t n_samples = 0, n_runs = 0, n_blocks = 0
        arrays = np.empty((3, n), dtype=np.int32)
        cdef int32_t[:, ::1] out = arrays
        cdef const int32_t* order = &self._order[0]
        cdef int64_t entropy = 0
        with nogil:
            for block in range(self.n_divisible):
                first = run = self.divisible[self.current, 2 * block]
                stop = self.divisible[self.current, 2 * block + 1]
                if labels[order[first]] == labels[order[stop - 1]]:
                    continue
                entropy += xlogx[stop - first]
                for i in range(first, stop):
                    out[0, n_samples] = order[i]
                    n_samples += 1
                    if i + 1 == stop or labels[order[i]] != labels[order[i + 1]]:
                        entropy -= xlogx[i + 1 - run]
                        out[1, n_runs] = n_samples
                        n_runs += 1
                        run = i + 1
                out[2, n_blocks] = n_runs
                n_blocks += 1
        return arrays[0, :n_samples], arrays[1, :n_runs], arrays[2, :n_blocks], entropy


cdef void split_block(
    Partition partition, const code* bins, Py_ssize_t stride, int32_t first, int32_t stop
) noexcept nogil:
    cdef int32_t* order = &partition._order[0]
    cdef int32_t* counts = &partition.level_counts[0]
    cdef int32_t* seen = &partition.seen[0]
    cdef int32_t* moved = &partition.moved[0]
    cdef int32_t* divisible = &partition.divisible[partition.current, 0]
    cdef int32_t i, level, size, n_seen = 0, place = first
    for i in range(first, stop):
        level = (<const code*>(<const char*>bins + order[i] * stride))[0]
        seen[n_seen] = level
        n_seen += counts[level] == 0
        counts[level] += 1
    for i in range(n_seen):
        size, counts[seen[i]] = counts[seen[i]], place
        if i:
            partition._born[place] = partition.n_genes
        if size > 1:
            divisible[2 * partition.n_divisible] = place
            divisible[2 * partition.n_divisible + 1] = place + size
            partition.n_divisible += 1
        place += size
    if n_seen > 1:
        for i in range(first, stop):
            level = (<const code*>(<const char*>bins + order[i] * stride))[0]
            moved[counts[level]] = order[i]
            counts[level] += 1
        memcpy(order + first, moved + first, (stop - first) * sizeof(int32_t))
    for i in range(n_seen):
        counts[seen[i]] = 0


def pure_without(
    Partition forward,
    Partition backward,
    const int32_t[::1] labels,
    const int64_t[::1] n_before,
    const int64_t[::1] n_after,
):
    """Count the pure blocks, and their samples, in meets of two earlier partitions.

    Each meet is of the first n_before genes of `forward` and the first n_after of `backward`.
    """
    cdef Py_ssize_t n = labels.shape[0], case, i, first, stop
    result = np.zeros((2, n_before.shape[0]), dtype=np.int64)
    cdef int64_t[:, ::1] out = result
    cdef int32_t[::1] block_of, sizes, label_of
    block_of, sizes, label_of = np.zeros((3, n), dtype=np.int32)
    cdef int32_t block, sample
    with nogil:
        for case in range(n_before.shape[0]):
            block = -1
            for i in range(n):
                block += backward._born[i] <= n_after[case]
                block_of[backward._order[i]] = block
            first = 0
            for stop in range(1, n + 1):
                sample = forward._order[stop - 1]
                block = block_of[sample]
                if sizes[block] == 0:
                    label_of[block] = labels[sample]
                elif label_of[block] != labels[sample]:
                    label_of[block] = -1
                sizes[block] += 1
                if stop < n and forward._born[stop] > n_before[case]:
                    continue
                for i in range(first, stop):
                    block = block_of[forward._order[i]]
                    if sizes[block] and label_of[block] >= 0:
                        out[0, case] += 1
                        out[1, case] += sizes[block]
                    sizes[block] = 0
                first = stop
    return result
