from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t


# A sorted gene is a run of entries. `weight` samples share the value and the label, which is
# how the zeros of a sparse gene take one entry per class.
cdef struct Entry:
    double value
    int32_t label
    int32_t weight


cdef inline int64_t split_bits(const int64_t* xlogx, int64_t size, int64_t left) noexcept nogil:
    """size * H(left / size) in fixed point.

    A cut's gain, times the sample count, is this for all samples less its sum over the classes.
    """
    return xlogx[size] - xlogx[left] - xlogx[size - left]


# Bin numbers.
ctypedef fused code:
    uint8_t
    uint16_t
    uint32_t
