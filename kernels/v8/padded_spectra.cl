// Dechirp and padded FFT in one step, for lengths that fit in a work-group.
//
// In:  samples[n], means[spectrum].
// Out: padded[job][spectrum][parity][bin].
// Each transform of fft.cl is one parity of one spectrum.

KERNEL padded_spectra(const uint2 grid_offset,
                      __global const CoarseJob *jobs, const uint first_job, const uint spectrum_count,
                      __global const float2 *samples, __global const float *means, __global uint *padded) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint index = GROUP * BATCH + TRANSFORM, spectrum = index / 2;
    float2 values[POINTS];
    dechirp(values, samples, jobs[first_job + JOB].chirp_phase, spectrum * LENGTH + ITEM, ITEMS,
            HALF_BIN_TONE(index % 2, ITEM, ITEMS, LENGTH));
    transform(values, space);
    const float scale = scale_to_unit_power(means[spectrum]);
    padded += (JOB * spectrum_count * 2 + index) * LENGTH + ITEM;
    EACH_POINT(j) padded[j * ITEMS] = to_halves(values[j] * scale);
}
