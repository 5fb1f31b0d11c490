// Dechirp, FFT, power and spikes in one step, for lengths that fit in a work-group.
//
// In:  samples[n], means[spectrum].
// Out: power[job][spectrum][bin] if keep_power, and spike records.
// Each transform of fft.cl is one spectrum.

KERNEL spectra(const uint2 grid_offset,
               __global const PairJob *jobs, const uint first_job, const uint spectrum_count,
               __global const float2 *samples, __global const float *means, const SpikeRules spike_rules,
               const uint keep_power, __global float *power,
               volatile __global ListCounts *counts, __global Record *records) {
    __local Exchanged space[EXCHANGE_SLOTS];
    __global const PairJob *job = jobs + first_job + JOB;
    const uint spectrum = GROUP * BATCH + TRANSFORM;
    // Work-items past the end still have barriers to meet, so they repeat the last spectrum.
    const uint first = min(spectrum, spectrum_count - 1) * LENGTH + ITEM;
    float2 values[POINTS];
    dechirp(values, samples, job->chirp_phase, job->first_spectrum * LENGTH + first, ITEMS, 0);
    transform(values, space);
    if (spectrum >= spectrum_count) return;
    finish_spectrum(values, ITEM, keep_power, power + JOB * spectrum_count * LENGTH + first,
                    means, spike_rules, 0, job, spectrum, counts, records);
}
