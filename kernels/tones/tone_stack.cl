// One of the tree's lower layers.
//
// In:  rows[first_row + row], whose terms are in `below`, counted from `start`.  Out: above[row][word].
// A job is THREADS of a row's `length` words, and a work-group takes GROUP_ROWS rows of them. Neighbouring rows share
// most of their terms, so those come from the cache.

// This many work-items share a row.
#define ROW_ITEMS (THREADS / RUN)

KERNEL tone_stack(const uint2 grid_offset,
                  __global const TreeRow *restrict rows, const uint first_row, const uint row_count,
                  __global const Word *restrict below, const uint start, const uint shift, const uint length,
                  __global Word *restrict above) {
    const uint first = JOB * THREADS + THREAD % ROW_ITEMS;
    const uint end_row = min((GROUP + 1) * GROUP_ROWS, row_count);
    for (uint row = GROUP * GROUP_ROWS + THREAD / ROW_ITEMS; row < end_row; row += RUN) {
        Word words[RUN];
        make_words(words, load_row(rows + first_row + row), below + start + first, ROW_ITEMS, shift);
        __global Word *out = above + row * length + first;
        UNROLLED for (uint at = 0; at < RUN; at++) if (first + at * ROW_ITEMS < length) out[at * ROW_ITEMS] = words[at];
    }
}
