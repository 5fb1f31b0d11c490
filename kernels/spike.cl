// The end of a transform: squares a work-item's bins, and names the spectrum if one may be a spike.
//
// A spectrum's mean comes from the host, so no work-item waits for another. `power` is where this
// work-item's first bin goes, if `keep` says that a later search reads it, and `column` is that bin's.
//
// A swept carrier puts a thousand bins of a long spectrum over the floor. So such a spectrum has a
// `leader`, the highest power that has been named, and lesser ones are not. A short one passes 0.

INLINE void finish_spectrum(const float2 *values, const uint column, const bool keep, __global float *power,
                            const float mean, const float spike_floor, volatile __global uint *leader,
                            __global const Job *job, const uint spectrum, OUTBOX) {
    float powers[POINTS], highest = 0;
    EACH_POINT(j) {
        powers[j] = power_of(values[j]);
        if (keep) power[j * LANES] = powers[j];
        if (j > 0 || column > 0) highest = fmax(highest, powers[j]);
    }
    if (!(highest * (1 + BASE_TOLERANCE) > spike_floor * mean)) return;
    if (leader != 0 && atomic_max(leader, as_uint(highest)) > as_uint(highest)) return;
    Record spike = {.kind = SPIKE, .pair = job->pair, .place = spectrum, .first = figure(highest / mean, BASE_TOLERANCE)};
    EACH_POINT(j) if (powers[j] == highest) spike.peak = column + j * LANES;
    post(tally, records, spike);
}
