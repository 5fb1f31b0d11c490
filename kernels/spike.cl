// The end of a transform: squares a work-item's bins, and names the spectrum if one may be a spike.
//
// A spectrum's mean comes from the host, so no work-item waits for another. `power` is where this
// work-item's first bin goes, if `keep` says that a later search reads it.

INLINE void finish_spectrum(const float2 *values, const bool has_bin_0, const bool keep, __global float *power,
                            const float mean, const float spike_floor, __global const Job *job,
                            const uint spectrum, OUTBOX) {
    float highest = 0;
    EACH_POINT(j) {
        const float bin_power = power_of(values[j]);
        if (keep) power[j * LANES] = bin_power;
        if (j > 0 || !has_bin_0) highest = fmax(highest, bin_power);
    }
    if (highest * (1 + BASE_SLACK) > spike_floor * mean) {
        const Record spike = {.kind = SPIKE, .pair = job->pair, .place = spectrum,
                              .first = figure(highest / mean, BASE_SLACK)};
        post(tally, records, spike);
    }
}
