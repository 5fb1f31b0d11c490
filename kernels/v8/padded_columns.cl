// The first step of a long padded FFT. It is columns.cl for each parity, with its output in halves.
//
// In:  samples[spectrum][row][column], means[spectrum].
// Out: halfway[job][spectrum][parity][row][column], scaled so that the spectrum will have a mean power of 1.
// Each transform of fft.cl is one column of the matrix.

#define WHOLE_LENGTH (LENGTH * ROW_LENGTH)

KERNEL padded_columns(const uint2 grid_offset,
                      __global const CoarseJob *jobs, const uint first_job, const uint spectrum_count,
                      __global const float2 *samples, __global const float *means, __global uint *halfway) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint index = GROUP * BATCH + TRANSFORM, matrix = index / ROW_LENGTH, column = index % ROW_LENGTH;
    const uint spectrum = matrix / 2, first = ITEM * ROW_LENGTH + column;
    float2 values[POINTS];
    dechirp(values, samples, jobs[first_job + JOB].chirp_phase, spectrum * WHOLE_LENGTH + first, ITEMS * ROW_LENGTH,
            HALF_BIN_TONE(matrix % 2, first, ITEMS * ROW_LENGTH, WHOLE_LENGTH));
    transform(values, space);
    const float scale = scale_to_unit_power(means[spectrum]);
    halfway += (JOB * spectrum_count * 2 + matrix) * WHOLE_LENGTH + first;
    EACH_POINT(j) {
        const float2 twiddle = phasor(FRACTION(column, WHOLE_LENGTH) * (ITEM + j * ITEMS));
        halfway[j * ITEMS * ROW_LENGTH] = to_halves(multiply(values[j], twiddle) * scale);
    }
}
