// The end of a transform: squares a work-item's bins, and lists the spectrum if one of them may be a spike.
//
// A spectrum's mean comes from the host, so no work-item waits for another. `column` is the column of this
// work-item's first bin, and `power` is where that bin's power goes if `keep` says that a later search reads it.
//
// A swept carrier puts a thousand bins of a long spectrum over the floor. So `highest_listed` holds the
// highest power that has been listed in such a spectrum, and lower ones are left out. For a short spectrum
// it is a null pointer.

INLINE void finish_spectrum(const float2 *values, const uint column, const bool keep, __global float *power,
                            const float mean, const float spike_floor, volatile __global uint *highest_listed,
                            __global const PairJob *job, const uint spectrum,
                            volatile __global ListCounts *counts, __global Record *records) {
    float powers[POINTS], highest = 0;
    EACH_POINT(j) {
        powers[j] = power_of(values[j]);
        if (keep) power[j * ITEMS] = powers[j];
        if (j > 0 || column > 0) highest = fmax(highest, powers[j]);
    }
    if (!(highest * (1 + BASE_TOLERANCE) > spike_floor * mean)) return;
    if (highest_listed != 0 && atomic_max(highest_listed, as_uint(highest)) > as_uint(highest)) return;
    Record spike = spike_record(job->pair, spectrum, estimate(highest / mean, BASE_TOLERANCE), 0);
    EACH_POINT(j) if (powers[j] == highest) spike.peak = column + j * ITEMS;
    list_candidate(counts, records, spike);
}
