// The first half of a power spectrum's DCT-II, for the autocorrelation search.
//
// Mirror the spectrum to twice its length, and take every other value: the FFT of that sequence,
// rotated, is the DCT. The sequence is real, so two of its 2 * ROWS interleaved parts go through each
// complex transform here. cosine_columns.cl separates them again.
//
// In:  power[job][spectrum][place], in POWER_ROWS rows as rows.cl leaves it.
// Out: halfway[job][spectrum][row][column].
// A work-item is one lane of one row.

#define WHOLE_LENGTH (2 * ROWS * LENGTH)

INLINE float mirrored_power(__global const float *power, const uint index, const bool mirrored) {
    const uint bin = mirrored ? 2 * WHOLE_LENGTH - 1 - index : index;
    return power[bin % POWER_ROWS * (WHOLE_LENGTH / POWER_ROWS) + bin / POWER_ROWS];
}

KERNEL cosine_rows(const uint spectrum_count, __global const float *power, __global float2 *halfway) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint index = JOB * spectrum_count * ROWS + GROUP * BATCH + TRANSFORM;
    power += index / ROWS * WHOLE_LENGTH;
    float2 values[POINTS];
    EACH_POINT(j) {
        const uint at = 4 * (index % ROWS + ROWS * (LANE + j * LANES));
        const bool mirrored = j >= POINTS / 2;
        values[j] = (float2)(mirrored_power(power, at, mirrored), mirrored_power(power, at + 2, mirrored));
    }
    transform(values, space);
    halfway += index * LENGTH + LANE;
    EACH_POINT(j) halfway[j * LANES] = values[j];
}
