// The tree's last two layers. A job is a *tile* of TILE of their `length` words, and a work-group takes one batch of the root's
// rows in it. It makes the rows below those in local memory, and only tests the root's sums.
//
// In:  batches[first_batch + batch], and the rows that each names. The terms of its lower rows are in `below`, counted from
//      `start`. That is word `first_word` of segments that are `words` long. A tile's cells of one segment all lie in one block.
// Out: highest[first_block + slot * blocks + block], which must start at 0. The slots are those of src/tones/parts.rs, and
//      one more for the block's lead.

typedef struct {
    uint first_lower;
    uint lower_rows;
    uint lower_length;
    uint first_upper;
    uint upper_rows;
    uint first_root_row;
} RootBatch;

// The work-items' highest sums are gathered in this many runs, and those then in one.
#define RUNS 16

// The higher of each two lanes.
INLINE uint higher_pair(uint a, const uint b) {
#if PACKED_MAX
    asm("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
#else
    return max(a & 0xffff, b & 0xffff) | (max(a, b) & 0xffff0000);
#endif
}

INLINE Word higher(const Word a, const Word b) {
    return (Word)(higher_pair(a.x, b.x), higher_pair(a.y, b.y), higher_pair(a.z, b.z), higher_pair(a.w, b.w));
}

INLINE bool has_lane_above(const Word word, const uint floor) {
    const uint highest = higher_pair(higher_pair(word.x, word.y), higher_pair(word.z, word.w));
    return higher_pair(highest, IN_EACH_LANE(floor)) != IN_EACH_LANE(floor);
}

// Raises the highest sums to those of one of the root's rows, and gives the sum of the whole.
INLINE Word test_row(const TreeRow row, __local const Word *lower, Word *tops) {
    LOAD_TERMS(terms, row, lower);
    const Word sum = sum_of_first(terms, RADIX);
    tops[0] = higher(tops[0], sum);
    if (row.slots > FIRST_HALF) {
        tops[FIRST_HALF] = higher(tops[FIRST_HALF], sum_of_first(terms, min((row.count + 1) / 2, RADIX / 2u)));
        tops[FIRST_HALF + 1] = higher(tops[FIRST_HALF + 1], sum - sum_of_first(terms, min(row.count / 2, RADIX / 2u)));
    }
    if (row.slots > FIRST_CHILD) UNROLLED for (uint term = 0; term < RADIX; term++) {
        tops[FIRST_CHILD + term] = higher(tops[FIRST_CHILD + term], terms[term]);
    }
    return sum;
}

KERNEL tone_top(const uint2 grid_offset,
                __global const RootBatch *restrict batches, const uint first_batch, __global const TreeRow *restrict rows,
                __global const Word *restrict below, const uint start, const uint shift, const uint length,
                const uint first_word, const uint words, const uint first_block, const uint blocks,
                const uint lead_floor, volatile __global uint *highest) {
    // It holds the lower rows, and later each work-item's highest sums.
    __local Word space[LOCAL_WORDS];
    const RootBatch batch = batches[first_batch + GROUP];
    below += start + JOB * TILE;
    highest += first_block;
    const uint items = batch.lower_rows * batch.lower_length;
    // It is a float, because a division of integers would cost as much as the sum.
    const float rows_per_item = 1.0f / batch.lower_length;
    for (uint item = THREAD; item < items; item += THREADS) {
        const uint row = (item + 0.5f) * rows_per_item;
        space[item] = sum_of_terms(rows + batch.first_lower + row, below + item - row * batch.lower_length, shift);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint tile_start = first_word + JOB * TILE, word = THREAD % TILE;
    Word tops[SLOTS];
    UNROLLED for (uint slot = 0; slot < SLOTS; slot++) tops[slot] = 0;
    // Each work-item takes a run of rows, so that all have their share of those with many slots.
    const uint first_row = batch.upper_rows * (THREAD / TILE) / (THREADS / TILE);
    const uint end_row = batch.upper_rows * (THREAD / TILE + 1) / (THREADS / TILE);
    if (word < length) for (uint row = first_row; row < end_row; row++) {
        Word sum = test_row(rows[batch.first_upper + row], space + word, tops);
        if (has_lane_above(sum, lead_floor)) for (uint lane = 0; lane < SEGMENTS; lane++) {
            const uint height = min(sub_sat(sum.x & 0xffff, lead_floor), UINT_MAX >> LEAD_SUM_BIT);
            const uint cell = lane * words + tile_start + word;
            const uint lead = height << LEAD_SUM_BIT | (batch.first_root_row + row) << LEAD_ROW_BIT | cell % BLOCK_CELLS;
            if (height > 0) atomic_max(highest + SLOTS * blocks + cell / BLOCK_CELLS, lead);
            sum = rotated(sum, 1);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLLED for (uint slot = 0; slot < SLOTS; slot++) space[slot * THREADS + THREAD] = tops[slot];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint job = THREAD; job < SLOTS * RUNS; job += THREADS) {
        __local Word *run = space + job / RUNS * THREADS + job % RUNS;
        Word top = *run;
        UNROLLED for (uint item = RUNS; item < THREADS; item += RUNS) top = higher(top, run[item]);
        *run = top;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint job = THREAD; job < SLOTS * SEGMENTS; job += THREADS) {
        const uint slot = job / SEGMENTS, lane = job % SEGMENTS;
        uint top = 0;
        UNROLLED for (uint run = 0; run < RUNS; run++) top = max(top, (uint)((__local ushort *)(space + slot * THREADS + run))[lane]);
        atomic_max(highest + slot * blocks + (lane * words + tile_start) / BLOCK_CELLS, top);
    }
}
