# Presents LANES neighbouring genes of a matrix of any layout as one vector per sample.

cdef enum:
    PREFETCH_BYTES = 128  # how far along a row the next tiles are fetched


cdef struct Matrix:
    const char* data
    Py_ssize_t n_samples, n_genes
    Py_ssize_t sample_stride, gene_stride  # in bytes


cdef struct Rows:
    const char* first
    Py_ssize_t stride


cdef Matrix as_matrix(const real[:, :] values) noexcept:
    return Matrix(
        <const char*>&values[0, 0], values.shape[0], values.shape[1],
        values.strides[0], values.strides[1],
    )


cdef class Scratch:
    """Uninitialised, aligned rows of vectors."""

    cdef object memory
    cdef vec* rows

    def __cinit__(self, Py_ssize_t n_rows):
        self.memory = np.empty((n_rows + 1) * sizeof(vec), dtype=np.uint8)
        cdef unsigned char[::1] view = self.memory
        self.rows = <vec*>((<size_t>&view[0] + sizeof(vec) - 1) // sizeof(vec) * sizeof(vec))


cdef inline Py_ssize_t padded(Py_ssize_t n_rows) noexcept nogil:
    """Room for n_rows, such that a key and its payload fall in different cache sets."""
    return (n_rows + 7) // 16 * 16 + 8


cdef inline void transpose_square(const char* first, Py_ssize_t stride, vec* out) noexcept nogil:
    cdef vec square[16]
    cdef vec zipped[16]
    cdef int i, done
    for i in range(LANES):
        square[i] = load(first + i * stride)
    for done in range(4):
        if 1 << done < LANES:
            for i in range(LANES // 2):
                zipped[2 * i] = zip_lanes(square[i], square[i + LANES // 2], False)
                zipped[2 * i + 1] = zip_lanes(square[i], square[i + LANES // 2], True)
            for i in range(LANES):
                square[i] = zipped[i]
    for i in range(LANES):
        out[i] = square[i]


cdef Rows tile_rows(const Matrix* matrix, Py_ssize_t gene, vec* stage) noexcept nogil:
    """The genes from `gene` on, in place if they lie side by side, else copied to `stage`."""
    cdef const char* first = matrix.data + gene * matrix.gene_stride
    cdef Py_ssize_t n = matrix.n_samples, width = min(LANES, matrix.n_genes - gene)
    cdef Py_ssize_t sample_stride = matrix.sample_stride, gene_stride = matrix.gene_stride
    cdef Py_ssize_t sample, start, lane
    if width == LANES and gene_stride == sizeof(real):
        return Rows(first, sample_stride)
    if width == LANES and sample_stride == sizeof(real) and n >= LANES:
        for sample in range((n + LANES - 1) // LANES):
            start = min(sample * LANES, n - LANES)
            transpose_square(first + start * sample_stride, gene_stride, stage + start)
    else:
        for sample in range(n):
            stage[sample] = splat(0)
            for lane in range(width):
                (<real*>(stage + sample))[lane] = (
                    <const real*>(first + sample * sample_stride + lane * gene_stride)
                )[0]
    return Rows(<const char*>stage, sizeof(vec))
