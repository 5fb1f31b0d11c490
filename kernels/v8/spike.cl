// The end of a transform: squares a work-item's bins, and lists those that may be spikes.
//
// A spectrum's mean comes from the host, so no work-item waits for another. `column` is the column of this
// work-item's first bin, and `power` is where that bin's power goes if `keep` says that a later search reads it.
//
// A search wants only each spectrum's highest bin, and a swept carrier puts a thousand bins of a long spectrum over
// the floor. So `highest_listed` holds the highest power that has been listed in such a spectrum, and lower ones are
// left out. For a short spectrum it is a null pointer.

typedef struct {
    float floor;
    uint wants_every_bin;  // and not only the highest
} SpikeRules;

INLINE void finish_spectrum(const float2 *values, const uint column, const bool keep, __global float *power,
                            __global const float *means, const SpikeRules rules,
                            volatile __global uint *highest_listed, __global const PairJob *job, uint spectrum,
                            volatile __global ListCounts *counts, __global Record *records) {
    spectrum += job->first_spectrum;
    const float mean = means[spectrum];
    float powers[POINTS], highest = 0;
    EACH_POINT(j) {
        powers[j] = power_of(values[j]);
        if (keep) power[j * ITEMS] = powers[j];
        if (j > 0 || column > 0) highest = fmax(highest, powers[j]);
    }
    const float least = rules.floor * mean / (1 + BASE_TOLERANCE);
    if (!(highest > least)) return;
    if (!rules.wants_every_bin && highest_listed != 0
        && atomic_max(highest_listed, as_uint(highest)) > as_uint(highest)) return;
    uint wanted = 0;
    EACH_POINT(j) wanted |= (uint)(powers[j] >= (rules.wants_every_bin ? least : highest)) << j;
    for (wanted &= column > 0 ? ~0u : ~1u; wanted != 0; wanted &= wanted - 1) {
        // Indexing the powers would move them out of their registers.
        float own = 0;
        EACH_POINT(j) if (j == lowest_bit(wanted)) own = powers[j];
        const Estimate peak = estimate(own / mean, BASE_TOLERANCE);
        list_candidate(counts, records, spike_record(job->pair, spectrum, peak, column + lowest_bit(wanted) * ITEMS));
    }
}
