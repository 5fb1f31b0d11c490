// The tree's last two layers. A job is a *tile* of TILE of their `length` words, and a work-group takes one batch of the root's
// rows in it. It makes the rows below those in local memory, and only tests the root's sums.
//
// In:  batches[first_batch + batch], and the rows that each names. The terms of its lower rows are in `below`, counted from
//      `start`. That is word `first_word` of segments that are `words` long. A tile's cells of one segment all lie in one block.
// Out: highest[first_block + slot * blocks + block], which must start at 0. The slots are those of src/tones/parts.rs, and
//      one more for the block's lead.
//
// Constants: ROOT_TERMS, which each of the root's rows has; ROW_ITEMS, the work-items that share a lower row.

typedef struct {
    uint first_lower;
    uint lower_rows;
    uint lower_length;
    uint first_upper;
    uint upper_rows;
    uint first_root_row;
} RootBatch;

// The work-items' highest sums are gathered by this many of them, and those then in one.
#define GATHERERS 16
// No later slot has a part.
#define USED_SLOTS (FIRST_CHILD + ROOT_TERMS)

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

INLINE Word sum_of_first(const Word *terms, const uint count) {
    Word sum = 0;
    UNROLLED for (uint term = 0; term < count; term++) sum += terms[term];
    return sum;
}

// Raises the highest sums to those of one of the root's rows, and gives the sum of the whole.
INLINE Word test_row(const TreeRow row, __local const Word *lower, Word *tops) {
    Word terms[ROOT_TERMS];
    UNROLLED for (uint term = 0; term < ROOT_TERMS; term++) terms[term] = lower[row.terms[term]];
    const Word sum = sum_of_first(terms, ROOT_TERMS);
    tops[0] = higher(tops[0], sum);
    if (row.slots > FIRST_HALF) {
        tops[FIRST_HALF] = higher(tops[FIRST_HALF], sum_of_first(terms, (ROOT_TERMS + 1) / 2));
        tops[FIRST_HALF + 1] = higher(tops[FIRST_HALF + 1], sum - sum_of_first(terms, ROOT_TERMS / 2));
    }
    if (row.slots > FIRST_CHILD) UNROLLED for (uint term = 0; term < ROOT_TERMS; term++) {
        tops[FIRST_CHILD + term] = higher(tops[FIRST_CHILD + term], terms[term]);
    }
    return sum;
}

INLINE void make_lower_row(__local Word *out, const uint length, const TreeRow row, __global const Word *below,
                           const uint shift) {
    for (uint first = THREAD % ROW_ITEMS; first < length; first += RUN * ROW_ITEMS) {
        Word words[RUN];
        make_words(words, row, below + first, ROW_ITEMS, shift);
        UNROLLED for (uint at = 0; at < RUN; at++) {
            if (first + at * ROW_ITEMS < length) out[first + at * ROW_ITEMS] = words[at];
        }
    }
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
    for (uint row = THREAD / ROW_ITEMS; row < batch.lower_rows; row += THREADS / ROW_ITEMS) {
        const TreeRow own = load_row(rows + batch.first_lower + row);
        make_lower_row(space + row * batch.lower_length, batch.lower_length, own, below, shift);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint tile_start = first_word + JOB * TILE, word = THREAD % TILE;
    Word tops[USED_SLOTS];
    UNROLLED for (uint slot = 0; slot < USED_SLOTS; slot++) tops[slot] = 0;
    // Each work-item takes a run of rows, so that all have their share of those with many slots.
    const uint first_row = batch.upper_rows * (THREAD / TILE) / (THREADS / TILE);
    const uint end_row = batch.upper_rows * (THREAD / TILE + 1) / (THREADS / TILE);
    if (word < length) for (uint row = first_row; row < end_row; row++) {
        Word sum = test_row(load_row(rows + batch.first_upper + row), space + word, tops);
        if (has_lane_above(sum, lead_floor)) for (uint lane = 0; lane < SEGMENTS; lane++) {
            const uint height = min(sub_sat(sum.x & 0xffff, lead_floor), UINT_MAX >> LEAD_SUM_BIT);
            const uint cell = lane * words + tile_start + word;
            const uint lead = height << LEAD_SUM_BIT | (batch.first_root_row + row) << LEAD_ROW_BIT | cell % BLOCK_CELLS;
            if (height > 0) atomic_max(highest + SLOTS * blocks + cell / BLOCK_CELLS, lead);
            sum = rotated(sum, 1);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLLED for (uint slot = 0; slot < USED_SLOTS; slot++) space[slot * THREADS + THREAD] = tops[slot];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint job = THREAD; job < USED_SLOTS * GATHERERS; job += THREADS) {
        __local Word *own = space + job / GATHERERS * THREADS + job % GATHERERS;
        Word top = *own;
        UNROLLED for (uint item = GATHERERS; item < THREADS; item += GATHERERS) top = higher(top, own[item]);
        *own = top;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint job = THREAD; job < USED_SLOTS * SEGMENTS; job += THREADS) {
        const uint slot = job / SEGMENTS, lane = job % SEGMENTS;
        uint top = 0;
        UNROLLED for (uint item = 0; item < GATHERERS; item++) {
            top = max(top, (uint)((__local ushort *)(space + slot * THREADS + item))[lane]);
        }
        atomic_max(highest + slot * blocks + (lane * words + tile_start) / BLOCK_CELLS, top);
    }
}
