// The second step of a padded spectrum, in two forms. Each transform of fft.cl is one of the ROWS rows that
// tone_columns.cl has left in `halfway`, and its point p is cell row + ROWS * p.

#define CELLS (LENGTH * ROWS)

INLINE void transform_row(float2 *values, __local Exchanged *space, __global const uint *halfway,
                          const uint job, const uint row) {
    halfway += (job * ROWS + row) * LENGTH + ITEM;
    EACH_POINT(j) values[j] = from_halves(halfway[j * ITEMS]);
    transform(values, space);
}

#if MAKES_CELLS

#define WORDS (CELLS / SEGMENTS)
#define TWO_LANES(j, lane) (cells[j + (lane) * POINTS / SEGMENTS] | cells[j + (lane + 1) * POINTS / SEGMENTS] << 16)

// Scales each polarisation's powers, adds them, and compresses the sum as src/tones/scores.rs does.
//
// In:  scales[spectrum][polarisation][run], which give powers over the knee.
// Out: width 0 of map[spectrum][word of the row], which takes `length` words. It starts at the spectrum's cell
//      shear * spectrum - lead. A job is one spectrum.
KERNEL tone_cells(const uint2 grid_offset,
                  __global const uint *halfway, __global const float *scales, const uint first_spectrum,
                  const uint shear, const uint lead, const uint length, const uint row_length,
                  __global Word *map) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint row = GROUP * BATCH + TRANSFORM, spectrum = first_spectrum + JOB;
    float sums[POINTS];
    EACH_POINT(j) sums[j] = 0;
    for (uint polarisation = 0; polarisation < POLARISATIONS; polarisation++) {
        float2 values[POINTS];
        barrier(CLK_LOCAL_MEM_FENCE);
        transform_row(values, space, halfway, JOB * POLARISATIONS + polarisation, row);
        __global const float *own = scales + (spectrum * POLARISATIONS + polarisation) * RUNS;
        EACH_POINT(j) sums[j] += power_of(values[j]) * own[(row + ROWS * (ITEM + j * ITEMS)) / (CELLS / RUNS)];
    }
    map += spectrum * row_length;
    uint cells[POINTS];
    EACH_POINT(j) {
        const uint bits = as_uint(1 + sums[j]) - as_uint(1.0f) + (1 << (CELL_SHIFT - 1));
        cells[j] = min(bits >> CELL_SHIFT, (uint)MAX_CELL);
    }
    // A work-item's cells are evenly spread round the circle, so they make whole words.
    UNROLLED for (uint j = 0; j < POINTS / SEGMENTS; j++) {
        const Word word = (Word)(TWO_LANES(j, 0), TWO_LANES(j, 2), TWO_LANES(j, 4), TWO_LANES(j, 6));
        const uint cell = row + ROWS * (ITEM + j * ITEMS) + lead - shear * spectrum;
        for (uint column = cell % WORDS; column < length; column += WORDS) {
            map[column] = rotated(word, (column - cell) / WORDS);
        }
    }
}

#else

// Out: powers[job][bin], the plain spectrum. Its bins are the cells of the even rows.
KERNEL tone_powers(const uint2 grid_offset, __global const uint *halfway, __global float *powers) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint row = 2 * (GROUP * BATCH + TRANSFORM);
    float2 values[POINTS];
    transform_row(values, space, halfway, JOB, row);
    EACH_POINT(j) powers[(JOB * CELLS + row + ROWS * (ITEM + j * ITEMS)) / 2] = power_of(values[j]);
}

#endif
