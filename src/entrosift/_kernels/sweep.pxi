# The best cut of each gene of a dense block, LANES genes at a time.
#
# A cut's gain is split_bits over all samples less split_bits of each class. Moving the r-th
# lowest sample of a class to the left changes that class's term by an amount that depends on r
# alone. So each class is sorted by itself, row r takes that amount as its payload, the classes
# are merged, and the sweep is a running sum: no label, count or table look-up per value.
#
# 64-bit lanes sum the exact table. 32-bit lanes sum its leading bits, recount the winning cut
# exactly, and give a gene up as UNSURE if a second cut came within their rounding error.

UNSURE = -1


cdef struct Tile:
    Rows source
    const int32_t* by_class  # samples, grouped by class
    const int64_t* class_start
    Py_ssize_t n_samples, n_classes
    const int64_t* xlogx
    const word* rises  # xlogx[k + 1] - xlogx[k], in the lanes' precision
    vec* keys
    Py_ssize_t carry
    vec* observed  # per class, the samples that are not NaN


cdef struct Best:
    vec gain, runner_up, row


cdef inline word no_cut() noexcept nogil:
    return -(<word>1 << (8 * sizeof(word) - 3))


cdef inline vec split_change(
    const word* rises, vec observed, Py_ssize_t size, Py_ssize_t left, bint complete
) noexcept nogil:
    """The change in split_bits when one more sample joins `left`."""
    if complete:
        return subtract(splat(rises[size - 1 - left]), splat(rises[left]))
    # Rows past a lane's last observed value get a meaningless amount, which no cut includes.
    cdef vec right = larger(subtract(observed, splat(left + 1)), splat(0))
    return subtract(gather(rises, right), splat(rises[left]))


cdef void sort_class(const Tile* tile, Py_ssize_t label, Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t start = tile.class_start[label], size = tile.class_start[label + 1] - start
    cdef const int32_t* samples = tile.by_class + start
    cdef const word* rises = tile.rises
    cdef Rows source = tile.source
    cdef vec* keys = tile.keys + start
    cdef vec values, observed = splat(0)
    cdef Py_ssize_t i
    for i in range(size):
        values = load(source.first + samples[i] * source.stride)
        observed = tally(observed, key_at_most(values, infinity()))
        keys[i] = key_min(values, infinity())
    tile.observed[label] = observed
    if step < 0:
        keys += size - 1
    sort_run(keys, size, step, 0)
    cdef vec* payloads = keys + tile.carry
    if any_lane(less(observed, splat(size))):
        for i in range(size):
            payloads[i * step] = split_change(rises, observed, size, i, False)
    else:
        for i in range(size):
            payloads[i * step] = split_change(rises, observed, size, i, True)


cdef void sort_classes(
    const Tile* tile, Py_ssize_t first, Py_ssize_t last, Py_ssize_t step
) noexcept nogil:
    """Sort the rows of classes first..last-1 together."""
    if last - first == 1:
        sort_class(tile, first, step)
        return
    cdef const int64_t* starts = tile.class_start
    cdef Py_ssize_t start = starts[first], stop = starts[last], middle = first + 1
    while middle + 1 < last and starts[middle] + starts[middle + 1] < start + stop:
        middle += 1
    sort_classes(tile, first, middle, -1)
    sort_classes(tile, middle, last, 1)
    merge_run(tile.keys + (start if step > 0 else stop - 1), stop - start, step, tile.carry)


cdef inline Best sweep(const Tile* tile, vec observed, bint complete) noexcept nogil:
    cdef const vec* keys = tile.keys
    cdef const vec* payloads = keys + tile.carry
    cdef const word* rises = tile.rises
    cdef const char* upcoming = tile.source.first + PREFETCH_BYTES
    cdef Py_ssize_t stride = tile.source.stride
    cdef Py_ssize_t n = tile.n_samples, i
    cdef vec none = splat(no_cut()), gain = splat(0), row = splat(0), candidate
    cdef Best best = Best(none, none, row)
    for i in range(n - 1):
        prefetch(upcoming + i * stride)
        gain = add(gain, subtract(split_change(rises, observed, n, i, complete), payloads[i]))
        candidate = choose(key_less(keys[i], keys[i + 1]), gain, none)
        if not complete:
            candidate = choose(less(splat(i + 1), observed), candidate, none)
        if sizeof(word) < sizeof(int64_t):
            best.runner_up = larger(best.runner_up, smaller(best.gain, candidate))
        best.row = choose(less(best.gain, candidate), row, best.row)
        best.gain = larger(best.gain, candidate)
        row = add(row, splat(1))
    return best


cdef void recount(
    const Tile* tile, const real* lower, const vec* observed, const vec* rows, int64_t* gains
) noexcept nogil:
    """The exact gain of each lane's cut, from the class counts at or below `lower`."""
    cdef const int64_t* xlogx = tile.xlogx
    cdef const int32_t* samples = tile.by_class
    cdef Rows source = tile.source
    cdef vec limit = load(lower), left, counted
    cdef Py_ssize_t label, i
    cdef int lane
    for lane in range(LANES):
        gains[lane] = split_bits(xlogx, word_at(observed, lane), min(
            word_at(rows, lane) + 1, word_at(observed, lane)
        ))
    for label in range(tile.n_classes):
        left = splat(0)
        for i in range(tile.class_start[label], tile.class_start[label + 1]):
            left = tally(left, key_at_most(load(source.first + samples[i] * source.stride), limit))
        counted = left
        for lane in range(LANES):
            gains[lane] -= split_bits(
                xlogx, word_at(tile.observed + label, lane), word_at(&counted, lane)
            )


cdef void score_tile(const Tile* tile, int64_t* gains, real* lower, real* upper) noexcept nogil:
    """Fill LANES results."""
    cdef vec observed = splat(0)
    cdef Best best
    cdef Py_ssize_t label
    cdef const real* key
    cdef int lane
    sort_classes(tile, 0, tile.n_classes, 1)
    for label in range(tile.n_classes):
        observed = add(observed, tile.observed[label])
    if any_lane(less(observed, splat(tile.n_samples))):
        best = sweep(tile, observed, False)
    else:
        best = sweep(tile, observed, True)
    for lane in range(LANES):
        key = <const real*>(tile.keys + word_at(&best.row, lane)) + lane
        lower[lane] = key[0]
        upper[lane] = key[LANES]
        gains[lane] = word_at(&best.gain, lane)
    cdef vec lead = subtract(best.gain, best.runner_up)
    # Two rounded table entries per class and two more differ between any two cuts.
    cdef word error = 2 * tile.n_classes + 2
    if sizeof(word) < sizeof(int64_t):
        recount(tile, lower, &observed, &best.row, gains)
    for lane in range(LANES):
        if word_at(&best.gain, lane) == no_cut():
            gains[lane] = 0
            lower[lane] = upper[lane] = NAN
        elif sizeof(word) < sizeof(int64_t) and word_at(&lead, lane) <= error:
            gains[lane] = -1
        elif gains[lane] < 0:
            gains[lane] = 0


def best_cuts(
    const real[:, :] values,
    const int32_t[::1] by_class,
    const int64_t[::1] class_start,
    const int64_t[::1] xlogx,
):
    """Per gene: the best cut's fixed-point gain, and the values just below and above it."""
    cdef Matrix matrix = as_matrix(values)
    cdef Py_ssize_t n = matrix.n_samples, n_genes = matrix.n_genes, gene, k
    cdef Py_ssize_t n_classes = class_start.shape[0] - 1, room = padded(n)
    cdef Scratch scratch = Scratch(3 * room + n_classes + n // LANES + 1)
    cdef vec* stage = scratch.rows + 2 * room
    cdef word* rises = <word*>(stage + room + n_classes)
    cdef Tile tile = Tile(
        Rows(NULL, 0), &by_class[0], &class_start[0], n, n_classes, &xlogx[0], rises,
        scratch.rows, room, stage + room,
    )
    gain_array = np.empty(n_genes + LANES, dtype=np.int64)
    bound_array = np.empty((2, n_genes + LANES), dtype=REAL)
    cdef int64_t[::1] gains = gain_array
    cdef real[:, ::1] bounds = bound_array
    cdef int dropped = 0
    with nogil:
        # No partial sum exceeds n bits in size, and xlogx[2] is two bits.
        while sizeof(word) < sizeof(int64_t) and (xlogx[2] // 2 * n) >> dropped >= 1 << 30:
            dropped += 1
        for k in range(n):
            rises[k] = (xlogx[k + 1] >> dropped) - (xlogx[k] >> dropped)
        gene = 0
        while gene < n_genes:
            tile.source = tile_rows(&matrix, gene, stage)
            score_tile(&tile, &gains[gene], &bounds[0, gene], &bounds[1, gene])
            gene += LANES
    return gain_array[:n_genes], bound_array[0, :n_genes], bound_array[1, :n_genes]
