"""Counts the cells that each gene's bins cut a partition into. Built per instruction set.

A tile holds the bins of WIDTH genes, one row per sample, so that one byte comparison counts a
sample for all of them. The work does not grow with the number of blocks, as that of bit sets does.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from entrosift._kernels.common cimport code
from entrosift._kernels.lanes cimport load, splat, tally_bytes, vec

import numpy as np

cdef enum:
    WIDTH = 64
    MOST_LEVELS = 32

TILE_WIDTH = WIDTH


cdef struct Blocks:
    const int32_t* samples
    const int32_t* run_ends
    const int32_t* block_ends
    Py_ssize_t n_blocks
    const int64_t* xlogx


cdef inline void count_level(
    const uint8_t* tile, const int32_t* samples, Py_ssize_t size, uint8_t level, int32_t* counts
) noexcept nogil:
    """Add up to 255 samples."""
    cdef vec few[WIDTH]  # only the first WIDTH bytes are used
    cdef const uint8_t* row
    cdef Py_ssize_t i
    cdef size_t part
    for part in range(WIDTH // sizeof(vec)):
        few[part] = splat(0)
    for i in range(size):
        row = tile + <Py_ssize_t>samples[i] * WIDTH
        for part in range(WIDTH // sizeof(vec)):
            few[part] = tally_bytes(few[part], load(row + part * sizeof(vec)), level)
    for i in range(WIDTH):
        counts[i] += (<const uint8_t*>few)[i]


cdef void count_tile(
    const uint8_t* tile, int n_levels, const Blocks* blocks, int64_t* entropy, int64_t* n_pure
) noexcept nogil:
    cdef int32_t counts[MOST_LEVELS][WIDTH]
    cdef int32_t sizes[MOST_LEVELS][WIDTH]
    cdef int32_t largest[MOST_LEVELS][WIDTH]
    cdef int32_t pure[WIDTH]
    cdef int64_t bits[WIDTH]
    cdef const int64_t* xlogx = blocks.xlogx
    cdef Py_ssize_t block, run = 0, done = 0, size
    cdef int level, lane
    for lane in range(WIDTH):
        bits[lane] = pure[lane] = 0
    for block in range(blocks.n_blocks):
        for level in range(n_levels):
            for lane in range(WIDTH):
                sizes[level][lane] = largest[level][lane] = 0
        while run < blocks.block_ends[block]:
            for level in range(n_levels):
                for lane in range(WIDTH):
                    counts[level][lane] = 0 if level else blocks.run_ends[run] - done
            while done < blocks.run_ends[run]:
                size = min(255, blocks.run_ends[run] - done)
                for level in range(1, n_levels):
                    count_level(tile, blocks.samples + done, size, level, counts[level])
                done += size
            for level in range(1, n_levels):
                for lane in range(WIDTH):
                    counts[0][lane] -= counts[level][lane]
            for level in range(n_levels):
                for lane in range(WIDTH):
                    sizes[level][lane] += counts[level][lane]
                    largest[level][lane] = max(largest[level][lane], counts[level][lane])
                for lane in range(WIDTH):
                    bits[lane] -= xlogx[counts[level][lane]]
            run += 1
        for level in range(n_levels):
            for lane in range(WIDTH):
                pure[lane] += sizes[level][lane] * (sizes[level][lane] == largest[level][lane])
            for lane in range(WIDTH):
                bits[lane] += xlogx[sizes[level][lane]]
    for lane in range(WIDTH):
        entropy[lane], n_pure[lane] = bits[lane], pure[lane]


cdef void count_gene(
    const code* bins,
    Py_ssize_t step,
    const Blocks* blocks,
    int32_t* zeros,
    int64_t* entropy,
    int64_t* n_pure,
) noexcept nogil:
    """Visits only occupied cells. `zeros` has three per level, and is left as it was found."""
    cdef const int32_t* samples = blocks.samples
    cdef Py_ssize_t block, run = 0, done = 0, first, i
    cdef int64_t bits = 0, pure = 0
    cdef int32_t* cell  # the count in this run, the size, and the largest count
    for block in range(blocks.n_blocks):
        first = done
        while run < blocks.block_ends[block]:
            for i in range(done, blocks.run_ends[run]):
                zeros[3 * bins[samples[i] * step]] += 1
            for i in range(done, blocks.run_ends[run]):
                cell = zeros + 3 * bins[samples[i] * step]
                bits -= blocks.xlogx[cell[0]]
                cell[0], cell[1], cell[2] = 0, cell[1] + cell[0], max(cell[2], cell[0])
            done = blocks.run_ends[run]
            run += 1
        for i in range(first, done):
            cell = zeros + 3 * bins[samples[i] * step]
            bits += blocks.xlogx[cell[1]]
            pure += cell[1] * (cell[1] == cell[2])
            cell[1] = cell[2] = 0
    entropy[0], n_pure[0] = bits, pure


def count_cells(
    const code[:, :, ::1] tiles,
    const int64_t[::1] n_levels,
    const int32_t[::1] samples,
    const int32_t[::1] run_ends,
    const int32_t[::1] block_ends,
    const int64_t[::1] xlogx,
    int64_t[::1] entropy,
    int64_t[::1] n_pure,
):
    """Split Partition.mixed_blocks by each gene: the entropy left, and the samples made pure."""
    cdef Blocks blocks = Blocks(
        &samples[0], &run_ends[0], &block_ends[0], block_ends.shape[0], &xlogx[0]
    )
    cdef Py_ssize_t width = tiles.shape[2], tile, lane, gene, most = 0
    cdef Py_ssize_t steps_per_level = run_ends.shape[0] + blocks.n_blocks + samples.shape[0] // 32
    for tile in range(tiles.shape[0]):
        most = max(most, n_levels[tile])
    cdef int32_t[::1] zeros = np.zeros(3 * most, dtype=np.int32)
    with nogil:
        for tile in range(tiles.shape[0]):
            gene = tile * width
            if (
                code is uint8_t
                and width == WIDTH
                and n_levels[tile] <= MOST_LEVELS
                and n_levels[tile] * steps_per_level < 10 * samples.shape[0]
            ):
                count_tile(
                    <const uint8_t*>&tiles[tile, 0, 0], n_levels[tile], &blocks,
                    &entropy[gene], &n_pure[gene],
                )
                continue
            for lane in range(width):
                count_gene(
                    &tiles[tile, 0, lane], width, &blocks, &zeros[0],
                    &entropy[gene + lane], &n_pure[gene + lane],
                )


def expand_tiles(
    const code[::1] bins, const int32_t[::1] rows, const int64_t[::1] start, code[:, :, ::1] tiles
):
    """Write compressed columns into zeroed tiles."""
    cdef Py_ssize_t gene, tile, lane
    cdef int64_t i
    with nogil:
        for gene in range(start.shape[0] - 1):
            tile, lane = gene // tiles.shape[2], gene % tiles.shape[2]
            for i in range(start[gene], start[gene + 1]):
                tiles[tile, rows[i], lane] = bins[i]


def pack_tiles(
    const code[:, :] bins, const int64_t[::1] genes, Py_ssize_t slot, code[:, :, ::1] tiles
):
    """Copy some columns of `bins` into the tiles, from gene number `slot` on."""
    cdef Py_ssize_t width = tiles.shape[2], done = 0, tile, lane, count, sample, i
    cdef Py_ssize_t step = bins.strides[1] // sizeof(code)
    cdef const code* row
    cdef code* out
    cdef bint adjacent
    with nogil:
        while done < genes.shape[0]:
            tile, lane = (slot + done) // width, (slot + done) % width
            count = min(width - lane, genes.shape[0] - done)
            adjacent = step == 1 and genes[done + count - 1] - genes[done] == count - 1
            for sample in range(bins.shape[0]):
                row, out = &bins[sample, 0], &tiles[tile, sample, lane]
                if adjacent:
                    memcpy(out, row + genes[done], count * sizeof(code))
                else:
                    for i in range(count):
                        out[i] = row[genes[done + i] * step]
            done += count
