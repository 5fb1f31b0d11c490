// The first half of a long FFT. A spectrum's samples are seen as LENGTH rows of ROW_LENGTH; this
// dechirps them, transforms each column, and twiddles. rows.cl does the rest.
//
// In:  samples[spectrum][row][column].
// Out: halfway[job][spectrum][row][column], and zeros in leaders[job][spectrum] for spike.cl.
// A work-item is one lane of one column.

#define WHOLE_LENGTH (LENGTH * ROW_LENGTH)

KERNEL columns(SLICE,
               __global const Job *jobs, const uint first_job, const uint spectrum_count,
               __global const float2 *samples, __global float2 *halfway, __global uint *leaders) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint index = GROUP * BATCH + TRANSFORM;
    const uint spectrum = index / ROW_LENGTH, column = index % ROW_LENGTH;
    const uint first = spectrum * WHOLE_LENGTH + LANE * ROW_LENGTH + column;
    if (column == 0 && LANE == 0) leaders[JOB * spectrum_count + spectrum] = 0;
    float2 values[POINTS];
    dechirp(values, samples, jobs[first_job + JOB].chirp, first, LANES * ROW_LENGTH);
    transform(values, space);
    halfway += JOB * spectrum_count * WHOLE_LENGTH + first;
    EACH_POINT(j) {
        const float2 twiddle = turn(FRACTION(column, WHOLE_LENGTH) * (LANE + j * LANES));
        halfway[j * LANES * ROW_LENGTH] = multiply(values[j], twiddle);
    }
}
