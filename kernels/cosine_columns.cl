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

// The transform of one real part, at this column.
INLINE float2 separate(__global const float2 *halfway, const uint part, const uint column) {
    halfway += part / 2 * ROW_LENGTH;
    const float2 own = halfway[column], mirror = halfway[(ROW_LENGTH - column) % ROW_LENGTH];
    return 0.5f * (part % 2 == 0 ? (float2)(own.x + mirror.x, own.y - mirror.y)
                                 : (float2)(own.y + mirror.y, mirror.x - own.x));
}

KERNEL cosine_columns(const uint spectrum_count, __global const float2 *halfway, __global float2 *parts,
                      const uint keep_lags, __global float *lags) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint spectrum = JOB * spectrum_count + GROUP / GROUPS_PER_SPECTRUM;
    const uint index = GROUP % GROUPS_PER_SPECTRUM * BATCH + TRANSFORM;
    const uint column = min(index, (uint)ROW_LENGTH / 2);
    halfway += spectrum * (WHOLE_LENGTH / 2);
    float2 values[POINTS];
    EACH_POINT(j) {
        const uint part = LANE + j * LANES;
        values[j] = multiply(separate(halfway, part, column), turn(FRACTION(column, WHOLE_LENGTH) * part));
    }
    transform(values, space);

    const bool is_own_mirror = column % (ROW_LENGTH / 2) == 0;
    float sum = 0, highest = 0;
    EACH_POINT(j) {
        const bool in_upper_half = j >= POINTS / 2;
        const int lag = column + ROW_LENGTH * (LANE + j * LANES) - (in_upper_half ? WHOLE_LENGTH : 0);
        const float cosine_sum = multiply(values[j], turn(FRACTION(lag, 4 * WHOLE_LENGTH))).x;
        const float lag_power = cosine_sum * cosine_sum;
        if (index != column || (in_upper_half && is_own_mirror)) continue;
        sum += lag_power;
        if (j > 0 || lag > 0) highest = fmax(highest, lag_power);
        if (keep_lags) lags[spectrum * (WHOLE_LENGTH / 2) + abs(lag)] = lag_power;
    }
    parts[(JOB * spectrum_count * GROUPS_PER_SPECTRUM + GROUP) * THREADS + THREAD] = (float2)(sum, highest);
}
