// The layers of the tree in src/tones/tree.rs.
//
// In:  rows[first_row + row], each of which says where its terms start in `below`, counted from `start`.
// A job is one block of THREADS * ITEM_CELLS cells, and a work-group takes GROUP_ROWS rows of it. Neighbouring rows
// share most of their terms, so those come from the cache. Loads may run past a row's end, and the buffers have room
// for that.

#define BLOCK_CELLS (THREADS * ITEM_CELLS)
#define EACH_CELL(j) UNROLLED for (uint j = 0; j < ITEM_CELLS; j++)
#define EACH_ROW(row) for (uint row = GROUP * GROUP_ROWS; row < min((GROUP + 1) * GROUP_ROWS, row_count); row++)

typedef struct {
    uint count;
    uint terms[RADIX];
} TreeRow;

INLINE void add_terms(uint *sums, __global const TreeRow *row, __global const ushort *below) {
    const TreeRow own = *row;
    EACH_CELL(j) sums[j] = 0;
    UNROLLED for (uint term = 0; term < RADIX; term++) {
        __global const ushort *cells = below + own.terms[term];
        if (term < own.count) EACH_CELL(j) sums[j] += cells[j * THREADS];
    }
}

// Out: above[row][cell], with rows of `length` cells.
KERNEL tone_stack(const uint2 grid_offset,
                  __global const TreeRow *rows, const uint first_row, const uint row_count,
                  __global const ushort *below, const uint start, const uint shift, const uint length,
                  __global ushort *above) {
    const uint cell = JOB * BLOCK_CELLS + THREAD;
    EACH_ROW(row) {
        uint sums[ITEM_CELLS];
        add_terms(sums, rows + first_row + row, below + start + cell);
        __global ushort *out = above + row * length + cell;
        EACH_CELL(j) if (cell + j * THREADS < length) out[j * THREADS] = sums[j] >> shift;
    }
}

// The root. Out: highest[first_block + job], which must start at 0. Only `length` cells have tracks.
KERNEL tone_top(const uint2 grid_offset,
                __global const TreeRow *rows, const uint first_row, const uint row_count,
                __global const ushort *below, const uint start, const uint length, const uint first_block,
                volatile __global uint *highest) {
    __local uint of_group;
    if (THREAD == 0) of_group = 0;
    const uint cell = JOB * BLOCK_CELLS + THREAD;
    uint tops[ITEM_CELLS], top = 0;
    EACH_CELL(j) tops[j] = 0;
    EACH_ROW(row) {
        uint sums[ITEM_CELLS];
        add_terms(sums, rows + first_row + row, below + start + cell);
        EACH_CELL(j) tops[j] = max(tops[j], sums[j]);
    }
    EACH_CELL(j) if (cell + j * THREADS < length) top = max(top, tops[j]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(&of_group, top);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (THREAD == 0) atomic_max(highest + first_block + JOB, of_group);
}
