// One of the tree's lower layers.
//
// In:  rows[first_row + row], whose terms are in `below`, counted from `start`.  Out: above[row][word].
// A job is THREADS of a row's `length` words, and a work-group takes GROUP_ROWS rows of them. Neighbouring rows share
// most of their terms, so those come from the cache.
KERNEL tone_stack(const uint2 grid_offset,
                  __global const TreeRow *restrict rows, const uint first_row, const uint row_count,
                  __global const Word *restrict below, const uint start, const uint shift, const uint length,
                  __global Word *restrict above) {
    const uint word = JOB * THREADS + THREAD;
    if (word >= length) return;
    for (uint row = GROUP * GROUP_ROWS; row < min((GROUP + 1) * GROUP_ROWS, row_count); row++) {
        above[row * length + word] = sum_of_terms(rows + first_row + row, below + start + word, shift);
    }
}
