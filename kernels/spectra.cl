// Dechirp, FFT, power and spikes in one step, for lengths that fit in a work-group.
//
// In:  samples[n], means[spectrum].
// Out: power[job][spectrum][bin] if keep_power, and spike records.
// A work-item is one lane of one spectrum.

KERNEL spectra(SLICE,
               __global const Job *jobs, const uint first_job, const uint spectrum_count,
               __global const float2 *samples, __global const float *means, const float spike_floor,
               const uint keep_power, __global float *power, OUTBOX) {
    __local Exchanged space[EXCHANGE_SLOTS];
    __global const Job *job = jobs + first_job + JOB;
    const uint spectrum = GROUP * BATCH + TRANSFORM;
    // Work-items past the end still have barriers to meet, so they repeat the last spectrum.
    const uint first = min(spectrum, spectrum_count - 1) * LENGTH + LANE;
    float2 values[POINTS];
    dechirp(values, samples, job->chirp, first, LANES);
    transform(values, space);
    if (spectrum >= spectrum_count) return;
    finish_spectrum(values, LANE, keep_power, power + JOB * spectrum_count * LENGTH + first,
                    means[spectrum], spike_floor, 0, job, spectrum, tally, records);
}
