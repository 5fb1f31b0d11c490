// The first step of a long FFT. A spectrum's samples are seen as a matrix of LENGTH rows of ROW_LENGTH. This
// kernel dechirps them, transforms each column, and applies the twiddles. rows.cl does the rest.
//
// In:  samples[spectrum][row][column].
// Out: halfway[job][spectrum][row][column], and zeros in highest_listed[job][spectrum] for spike.cl.
// Each transform of fft.cl is one column of the matrix.

#define WHOLE_LENGTH (LENGTH * ROW_LENGTH)

KERNEL columns(const uint2 grid_offset,
               __global const PairJob *jobs, const uint first_job, const uint spectrum_count,
               __global const float2 *samples, __global float2 *halfway, __global uint *highest_listed) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint index = GROUP * BATCH + TRANSFORM;
    const uint spectrum = index / ROW_LENGTH, column = index % ROW_LENGTH;
    const uint first = spectrum * WHOLE_LENGTH + ITEM * ROW_LENGTH + column;
    if (column == 0 && ITEM == 0) highest_listed[JOB * spectrum_count + spectrum] = 0;
    float2 values[POINTS];
    const PairJob job = jobs[first_job + JOB];
    dechirp(values, samples, job.chirp_phase, job.first_spectrum * WHOLE_LENGTH + first, ITEMS * ROW_LENGTH, 0);
    transform(values, space);
    halfway += JOB * spectrum_count * WHOLE_LENGTH + first;
    EACH_POINT(j) {
        const float2 twiddle = phasor(FRACTION(column, WHOLE_LENGTH) * (ITEM + j * ITEMS));
        halfway[j * ITEMS * ROW_LENGTH] = multiply(values[j], twiddle);
    }
}
