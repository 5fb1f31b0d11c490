// The second half of a long FFT, then power and spikes.
//
// In:  halfway[job][spectrum][row][column] and leaders[job][spectrum] from columns.cl, means[spectrum].
// Out: power[job][spectrum][row][column] if keep_power, and spike records. The bin at a place is
//      row + ROWS * column. No search over time cares about the order of bins, so it is left so.
// A work-item is one lane of one row.

KERNEL rows(SLICE,
            __global const Job *jobs, const uint first_job, const uint spectrum_count,
            __global const float2 *halfway, __global const float *means, const float spike_floor,
            const uint keep_power, __global float *power, OUTBOX, __global uint *leaders) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint index = GROUP * BATCH + TRANSFORM;
    const uint spectrum = index / ROWS, row = index % ROWS;
    const uint first = (JOB * spectrum_count * ROWS + index) * LENGTH + LANE;
    float2 values[POINTS];
    halfway += first;
    EACH_POINT(j) values[j] = halfway[j * LANES];
    transform(values, space);
    finish_spectrum(values, row * LENGTH + LANE, keep_power, power + first, means[spectrum], spike_floor,
                    leaders + JOB * spectrum_count + spectrum, jobs + first_job + JOB, spectrum, tally, records);
}
