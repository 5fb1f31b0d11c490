// The second step of a long FFT, then power and spikes.
//
// In:  halfway[job][spectrum][row][column] and highest_listed[job][spectrum] from columns.cl;
//      means[spectrum].
// Out: power[job][spectrum][row][column] if keep_power, and spike records. An element of that matrix is bin
//      row + ROWS * column. No search over time cares about the order of bins, so they are not sorted.
// Each transform of fft.cl is one row of the matrix.

KERNEL rows(const uint2 grid_offset,
            __global const PairJob *jobs, const uint first_job, const uint spectrum_count,
            __global const float2 *halfway, __global const float *means, const SpikeRules spike_rules,
            const uint keep_power, __global float *power,
            volatile __global ListCounts *counts, __global Record *records,
            __global uint *highest_listed) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint index = GROUP * BATCH + TRANSFORM;
    const uint spectrum = index / ROWS, row = index % ROWS;
    const uint first = (JOB * spectrum_count * ROWS + index) * LENGTH + ITEM;
    float2 values[POINTS];
    halfway += first;
    EACH_POINT(j) values[j] = halfway[j * ITEMS];
    transform(values, space);
    finish_spectrum(values, row * LENGTH + ITEM, keep_power, power + first, means, spike_rules,
                    highest_listed + JOB * spectrum_count + spectrum, jobs + first_job + JOB, spectrum,
                    counts, records);
}
