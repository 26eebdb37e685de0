# The sweep over one sorted gene, for the kernels that read entries.

from libc.stdint cimport int64_t

from entrosift._kernels.common cimport Entry, split_bits


cdef struct Gene:
    const Entry* entries
    Py_ssize_t length


cdef struct Cut:
    int64_t gain  # fixed point, times the sample count
    Py_ssize_t place  # the first entry on the right, or 0 if there is no cut
    Py_ssize_t n_candidates


cdef inline Gene gene_at(
    const Entry[::1] entries, const int64_t[::1] start, Py_ssize_t column
) noexcept nogil:
    return Gene(&entries[0] + start[column], start[column + 1] - start[column])


cdef inline bint cuts_after(Gene gene, Py_ssize_t i) noexcept nogil:
    return i + 1 < gene.length and gene.entries[i].value < gene.entries[i + 1].value


cdef inline int64_t count_classes(Gene gene, int64_t* totals, Py_ssize_t n_classes) noexcept nogil:
    """Fill `totals` and return their sum."""
    cdef Py_ssize_t i
    cdef int64_t size = 0
    for i in range(n_classes):
        totals[i] = 0
    for i in range(gene.length):
        totals[gene.entries[i].label] += gene.entries[i].weight
        size += gene.entries[i].weight
    return size


cdef inline Cut best_cut(
    Gene gene,
    int64_t size,
    const int64_t* totals,
    Py_ssize_t n_classes,
    const int64_t* xlogx,
    int64_t* scratch,
) noexcept nogil:
    """The lowest cut with the largest gain. `scratch` has room for two numbers a class."""
    cdef int64_t* left = scratch
    cdef int64_t* class_bits = scratch + n_classes
    cdef int64_t within = 0, n_left = 0, bits, gain, best = -1
    cdef Py_ssize_t i, label, place = 0, n_candidates = 0
    cdef bint is_cut
    for i in range(2 * n_classes):
        scratch[i] = 0
    for i in range(gene.length - 1):
        label = gene.entries[i].label
        n_left += gene.entries[i].weight
        left[label] += gene.entries[i].weight
        bits = split_bits(xlogx, totals[label], left[label])
        within += bits - class_bits[label]
        class_bits[label] = bits
        is_cut = gene.entries[i].value < gene.entries[i + 1].value
        n_candidates += is_cut
        # All ones, that is -1, inside a run: a branch here would be unpredictable on counts.
        gain = max(split_bits(xlogx, size, n_left) - within, 0) | (is_cut - 1)
        place = i + 1 if gain > best else place
        best = max(best, gain)
    return Cut(max(best, 0), place, n_candidates)
