// The second half of the DCT-II: separates the real parts that cosine_rows.cl paired, twiddles,
// transforms each column, rotates and squares.
//
// The FFT of a real sequence is symmetric, so only columns 0 to ROW_LENGTH / 2 are needed: the upper
// half of each gives the lags of its mirror column.
//
// In:  halfway[job][spectrum][LENGTH / 2][ROW_LENGTH].
// Out: parts[job][spectrum][work-item]: the sum of its lags, and the highest except lag 0;
//      lags[job][spectrum][lag] if keep_lags.
// A work-item is one lane of one column.

#define WHOLE_LENGTH (LENGTH * ROW_LENGTH)
#define GROUPS_PER_SPECTRUM (ROW_LENGTH / 2 / BATCH + 1)

// The upper half of a column holds negative lags.
#define LAG(j) (first_lag + (int)(j) * (ROW_LENGTH * LANES) - ((j) < POINTS / 2 ? 0 : WHOLE_LENGTH))
#define HAS_LAG(j) ((j) < POINTS / 2 ? has_lower : has_upper)

// The transform of one real part, from its pair's value at a column and at the mirror column.
INLINE float2 separate(const float2 own, const float2 mirror, const bool is_odd) {
    return is_odd ? (float2)(own.y + mirror.y, mirror.x - own.x) : (float2)(own.x + mirror.x, own.y - mirror.y);
}

KERNEL cosine_columns(SLICE,
                      const uint spectrum_count, __global const float2 *halfway, __global float2 *parts,
                      const uint keep_lags, __global float *lags) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint spectrum = JOB * spectrum_count + GROUP / GROUPS_PER_SPECTRUM;
    const uint index = GROUP % GROUPS_PER_SPECTRUM * BATCH + TRANSFORM;
    const uint column = min(index, (uint)ROW_LENGTH / 2);
    halfway += spectrum * (WHOLE_LENGTH / 2) + LANE / 2 * ROW_LENGTH;
    __global const float2 *own = halfway + column, *mirror = halfway + (ROW_LENGTH - column) % ROW_LENGTH;
    float2 values[POINTS];
    EACH_POINT(j) {
        const uint part = LANE + j * LANES, row = j * LANES / 2 * ROW_LENGTH;
        const float2 twice = separate(own[row], mirror[row], (LANES > 1 ? LANE : j) % 2);
        values[j] = multiply(twice, turn(FRACTION(column, WHOLE_LENGTH) * part));
    }
    transform(values, space);

    // A column that is its own mirror has each lag twice, and one past the end has none of its own.
    const bool has_lower = index == column, has_upper = has_lower && column % (ROW_LENGTH / 2) != 0;
    const int first_lag = column + ROW_LENGTH * LANE;
    float lag_powers[POINTS], sum = 0, highest = 0;
    EACH_POINT(j) {
        const float cosine_sum = 0.5f * multiply(values[j], turn(FRACTION(LAG(j), 4 * WHOLE_LENGTH))).x;
        lag_powers[j] = HAS_LAG(j) ? cosine_sum * cosine_sum : 0;
        sum += lag_powers[j];
        if (j > 0 || first_lag > 0) highest = fmax(highest, lag_powers[j]);
    }
    if (keep_lags) {
        EACH_POINT(j) if (HAS_LAG(j)) lags[spectrum * (WHOLE_LENGTH / 2) + abs(LAG(j))] = lag_powers[j];
    }
    parts[(JOB * spectrum_count * GROUPS_PER_SPECTRUM + GROUP) * THREADS + THREAD] = (float2)(sum, highest);
}
