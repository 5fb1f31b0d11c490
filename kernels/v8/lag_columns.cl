// The second step of the transform that bounds the lags: runs down each column that padded_rows.cl made, and down its
// mirror column, separates the even points' part from the odd ones', and adds the magnitudes of the two delays.
//
// The transform of real powers is symmetric, so only half of the columns are needed: first the odd ones, then the
// even. The last quarter of a column's outputs are negative lags, which stand for those of its mirror. The middle
// half are lags that version 8 does not search.
//
// In:  lag_halfway[job][spectrum][row][parity][ROW_LENGTH], at `lag_offset` in `scratch`.
// Out: bounds[slot][spectrum][LENGTH / 2][COLUMNS], and the sums in summaries[slot][spectrum]. The slots are a ring,
//      because the next batch needs the last job's.
// Each transform of fft.cl is one column of the matrix and then its mirror.

#define WHOLE_LENGTH (LENGTH * ROW_LENGTH)
#define COLUMNS (ROW_LENGTH + BATCH)
#define KEPT (POINTS / 2)
#define EACH_KEPT(at) UNROLLED for (uint at = 0; at < KEPT; at++)
#define POINT_OF_KEPT(at) ((at) < KEPT / 2 ? (at) : (at) + KEPT)

KERNEL lag_columns(const uint2 grid_offset,
                   const uint spectrum_count, __global const uint *scratch, const uint lag_offset,
                   const uint first_slot, const uint slot_count, __global float *bounds,
                   volatile __global LagSummary *summaries) {
    __local Exchanged space[EXCHANGE_SLOTS];
    __local uint group_sum;
    const uint spectrum = GROUP / (COLUMNS / BATCH), index = GROUP % (COLUMNS / BATCH) * BATCH + TRANSFORM;
    const uint parity = index < ROW_LENGTH / 2, column = parity ? index : index - ROW_LENGTH / 2;
    const uint output = 2 * column + parity, slot = (first_slot + JOB) % slot_count * spectrum_count + spectrum;
    scratch += lag_offset + ((JOB * spectrum_count + spectrum) * LENGTH + ITEM) * 2 * ROW_LENGTH + parity * ROW_LENGTH;
    if (THREAD == 0) group_sum = 0;
    float2 values[POINTS], own[KEPT];
    uint mirrors[POINTS];
    EACH_POINT(j) mirrors[j] = scratch[j * ITEMS * 2 * ROW_LENGTH + (ROW_LENGTH - parity - column) % ROW_LENGTH];
    UNROLLED_WITH_BARRIERS for (uint is_mirror = 0; is_mirror < 2; is_mirror++) {
        EACH_POINT(j) {
            const float2 value = is_mirror ? from_halves(mirrors[j]) * (float2)(1, -1)
                                           : from_halves(scratch[j * ITEMS * 2 * ROW_LENGTH + column]);
            values[j] = multiply(value, phasor(FRACTION(output, 2 * WHOLE_LENGTH) * (ITEM + j * ITEMS)));
        }
        transform(values, space);
        if (!is_mirror) EACH_KEPT(at) own[at] = values[POINT_OF_KEPT(at)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    bounds += (slot * (LENGTH / 2) + ITEM) * COLUMNS + index;
    float sum = 0;
    EACH_KEPT(at) {
        const uint lag = output + 2 * ROW_LENGTH * (ITEM + POINT_OF_KEPT(at) * ITEMS);
        const float2 mirror = values[POINT_OF_KEPT(at)], even = own[at] + mirror;
        const float2 odd = multiply(times_i(mirror - own[at]), phasor(FRACTION(lag, 4 * WHOLE_LENGTH)));
        // The separation has doubled both parts, and G is half of the transform.
        const float2 powers = (float2)(power_of(even + odd), power_of(even - odd)) * (LAG_DIVISOR * LAG_DIVISOR / 16.0f);
        bounds[at * ITEMS * COLUMNS] = square_root(powers.x) + square_root(powers.y);
        sum += powers.x + powers.y;
    }
    if (parity) atomic_add(&group_sum, convert_uint_sat_rte(fmin(sum * (1.0f / WHOLE_LENGTH), 1e4f)));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (THREAD == 0 && parity) atomic_add(&summaries[slot].sum, group_sum);
}
