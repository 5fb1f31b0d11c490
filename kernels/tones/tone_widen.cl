// Makes one width of a map from the one before it. A wide cell is the mean of two narrow ones a whole line apart.
//
// `narrow` is the column of the narrow width's cell 0, and `wide` that at which the wide width's lead starts. It has
// `cells` cells, and with its lead and overhang it takes `length` columns. A job is one spectrum, and a work-item
// makes ITEM_CELLS columns.

KERNEL tone_widen(const uint2 grid_offset,
                  const uint narrow, const uint wide, const uint cells, const uint lead, const uint length,
                  const uint row_length, __global ushort *map) {
    map += JOB * row_length;
    const uint first = GROUP * THREADS * ITEM_CELLS + THREAD;
    uint sums[ITEM_CELLS];
    UNROLLED for (uint j = 0; j < ITEM_CELLS; j++) {
        const uint cell = first + j * THREADS - lead;
        sums[j] = map[narrow + 2 * (cell & (cells - 1))] + map[narrow + 2 * ((cell + 1) & (cells - 1))];
    }
    UNROLLED for (uint j = 0; j < ITEM_CELLS; j++) {
        if (first + j * THREADS < length) map[wide + first + j * THREADS] = (sums[j] + 1) / 2;
    }
}
