// The layers of the tree in src/tones/stack/tree.rs.
//
// In:  rows[first_row + row], each of which says where its terms start in `below`, counted from `start`.
// A job is THREADS of a row's `length` words, and a work-group takes GROUP_ROWS rows of them. Neighbouring rows share
// most of their terms, so those come from the cache.

#define EACH_ROW(row) for (uint row = GROUP * GROUP_ROWS; row < min((GROUP + 1) * GROUP_ROWS, row_count); row++)

typedef struct {
    uint part;
    uint count;
    uint terms[RADIX];
} TreeRow;

INLINE Word sum_of_terms(const TreeRow row, __global const Word *below) {
    Word terms[RADIX], sum = 0;
    UNROLLED for (uint term = 0; term < RADIX; term++) terms[term] = term < row.count ? below[row.terms[term]] : 0;
    UNROLLED for (uint term = 0; term < RADIX; term++) sum += terms[term];
    return sum;
}

// Out: above[row][word].
KERNEL tone_stack(const uint2 grid_offset,
                  __global const TreeRow *rows, const uint first_row, const uint row_count,
                  __global const Word *below, const uint start, const uint shift, const uint length,
                  __global Word *above) {
    const uint word = JOB * THREADS + THREAD;
    if (word >= length) return;
    EACH_ROW(row) {
        above[row * length + word] = shifted_down(sum_of_terms(rows[first_row + row], below + start + word), shift);
    }
}

// The root. Out: highest[first_block + part * blocks + block], which must start at 0. The rows start at word
// `first_word` of segments that are `words` long. A job's cells of one segment all lie in one block, and a work-group's
// rows are all of one part.
KERNEL tone_top(const uint2 grid_offset,
                __global const TreeRow *rows, const uint first_row, const uint row_count,
                __global const Word *below, const uint start, const uint length, const uint first_word,
                const uint words, const uint first_block, const uint blocks, volatile __global uint *highest) {
    __local Word tops[THREADS];
    const uint word = JOB * THREADS + THREAD;
    Word low = 0, high = 0;
    if (word < length) EACH_ROW(row) {
        const Word sum = sum_of_terms(rows[first_row + row], below + start + word);
        low = max(low, sum & 0xffff);
        high = max(high, sum);
    }
    tops[THREAD] = low | (high & 0xffff0000);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (THREAD < SEGMENTS) {
        uint top = 0;
        for (uint item = 0; item < THREADS; item++) top = max(top, (uint)((__local ushort *)(tops + item))[THREAD]);
        const uint part = rows[first_row + GROUP * GROUP_ROWS].part;
        const uint block = (THREAD * words + first_word + JOB * THREADS) / BLOCK_CELLS;
        atomic_max(highest + first_block + part * blocks + block, top);
    }
}
