// The second step of the DCT-II: separates the real parts that cosine_rows.cl paired, twiddles,
// transforms each column, rotates and squares.
//
// The FFT of a real sequence is symmetric, so only columns 0 to ROW_LENGTH / 2 are needed: the upper
// half of each gives the lags of its mirror column.
//
// In:  halfway[job][spectrum][LENGTH / 2][ROW_LENGTH].
// Out: partials[job][spectrum][work-item]: the sum of a work-item's lags, and their highest except lag 0;
//      lags[job][spectrum][lag] if keep_lags.
// Each transform of fft.cl is one column of the matrix.

#define WHOLE_LENGTH (LENGTH * ROW_LENGTH)
#define GROUPS_PER_SPECTRUM (ROW_LENGTH / 2 / BATCH + 1)

// The upper half of a column holds negative lags.
#define LAG(j) (first_lag + (int)(j) * (ROW_LENGTH * ITEMS) - ((j) < POINTS / 2 ? 0 : WHOLE_LENGTH))
#define HAS_LAG(j) ((j) < POINTS / 2 ? has_lower : has_upper)

// Two real parts went through each complex transform. This recovers the transform of one of them, from the
// values at a column and at its mirror column.
INLINE float2 separate(const float2 own, const float2 mirror, const bool is_odd) {
    return is_odd ? (float2)(own.y + mirror.y, mirror.x - own.x) : (float2)(own.x + mirror.x, own.y - mirror.y);
}

KERNEL cosine_columns(const uint2 grid_offset,
                      const uint spectrum_count, __global const float2 *halfway, __global float2 *partials,
                      const uint keep_lags, __global float *lags) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint spectrum = JOB * spectrum_count + GROUP / GROUPS_PER_SPECTRUM;
    const uint index = GROUP % GROUPS_PER_SPECTRUM * BATCH + TRANSFORM;
    const uint column = min(index, (uint)ROW_LENGTH / 2);
    halfway += spectrum * (WHOLE_LENGTH / 2) + ITEM / 2 * ROW_LENGTH;
    __global const float2 *own = halfway + column, *mirror = halfway + (ROW_LENGTH - column) % ROW_LENGTH;
    float2 values[POINTS];
    EACH_POINT(j) {
        const uint part = ITEM + j * ITEMS, row = j * ITEMS / 2 * ROW_LENGTH;
        const float2 twice = separate(own[row], mirror[row], (ITEMS > 1 ? ITEM : j) % 2);
        values[j] = multiply(twice, phasor(FRACTION(column, WHOLE_LENGTH) * part));
    }
    transform(values, space);

    // A column that is its own mirror has each lag twice, and a column past the end has no lags.
    const bool has_lower = index == column, has_upper = has_lower && column % (ROW_LENGTH / 2) != 0;
    const int first_lag = column + ROW_LENGTH * ITEM;
    float lag_powers[POINTS], sum = 0, highest = 0;
    EACH_POINT(j) {
        const float cosine_sum = 0.5f * multiply(values[j], phasor(FRACTION(LAG(j), 4 * WHOLE_LENGTH))).x;
        lag_powers[j] = HAS_LAG(j) ? cosine_sum * cosine_sum : 0;
        sum += lag_powers[j];
        if (j > 0 || first_lag > 0) highest = fmax(highest, lag_powers[j]);
    }
    if (keep_lags) {
        EACH_POINT(j) if (HAS_LAG(j)) lags[spectrum * (WHOLE_LENGTH / 2) + abs(LAG(j))] = lag_powers[j];
    }
    partials[(JOB * spectrum_count * GROUPS_PER_SPECTRUM + GROUP) * THREADS + THREAD] = (float2)(sum, highest);
}
