// Lists the suspects for spikes: finds the high points of the padded spectra, and works out the dense bin nearest to
// each in every member of the job. It also starts the summaries that compare_lags.cl needs.
//
// In:  padded[job][spectrum][parity][column].
// Out: spike records, whose estimate is the most that the pair's spectrum can have; strong records;
//      summaries[slot][spectrum], unless slot_count is 0.
// A work-group handles POINTS_EACH points for each work-item, of one spectrum.
//
// Constants: MAX_MEMBERS, the most pairs in a job.

#define POINTS_EACH 16
#define GROUP_POINTS (POINTS_EACH * THREADS)

// Powers, in means of the spectrum.
typedef struct {
    float point_level, bin_level, strong_level;
    float point_share;  // the least share of a bin's power that the point nearest to it has
    float spacing;      // from one job's rate to the next, in z
} SuspectRules;

INLINE float wrapping_of(__global const uint *spectrum, const PaddedShape shape, const int reach) {
    float sum = 0;
#pragma unroll 8
    for (int point = -reach; point <= reach; point++) sum += fabs(power_of(point_at(spectrum, shape, point)) - 1);
    return sum;
}

// The power of the dense bin that is nearest to a point.
INLINE float nearest_bin(__global const uint *spectrum, const PaddedShape shape, const int point,
                         const float2 *weights, const int first_tap) {
    const int first = point - TAPS / 2 + ((first_tap + point + TAPS / 2) & 1);
    float2 sum = 0;
    UNROLLED for (int tap = 0; tap < TAPS; tap++) sum = multiply_add(weights[tap], point_at(spectrum, shape, first + tap), sum);
    return power_of(sum);
}

KERNEL refine(const uint2 grid_offset,
              __global const CoarseJob *jobs, const uint first_job, __global const PairJob *members,
              const PaddedShape shape, __global const uint *padded, __global const TapDesign *design,
              const SuspectRules rules, const uint first_slot, const uint slot_count, __global LagSummary *summaries,
              volatile __global ListCounts *counts, __global Record *records) {
    __local ushort high[GROUP_POINTS];
    __local uint high_count, is_strong, highest[MAX_MEMBERS];
    const uint points = known_power_of_two(2 * shape.fft_length);
    const uint spectrum = GROUP * GROUP_POINTS / points, first = GROUP * GROUP_POINTS % points;
    padded += (JOB * shape.spectrum_count + spectrum) * points;
    uint4 words[POINTS_EACH / 4];
    UNROLLED for (uint at = 0; at < POINTS_EACH / 4; at++) {
        words[at] = ((__global const uint4 *)(padded + first))[at * THREADS + THREAD];
    }
    if (THREAD == 0) high_count = 0, is_strong = 0;
    for (uint member = THREAD; member < MAX_MEMBERS; member += THREADS) highest[member] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint own = 0;
    float top = 0;
    UNROLLED for (uint at = 0; at < POINTS_EACH; at++) {
        const uint4 four = words[at / 4];
        const float power = power_of(from_halves(at % 4 == 0 ? four.x : at % 4 == 1 ? four.y : at % 4 == 2 ? four.z : four.w));
        own |= (uint)(power >= rules.point_level) << at, top = fmax(top, power);
    }
    if (top >= rules.strong_level) atomic_or(&is_strong, 1);
    for (; own != 0; own &= own - 1) {
        high[atomic_inc(&high_count)] = 4 * (lowest_bit(own) / 4 * THREADS + THREAD) + lowest_bit(own) % 4;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Each member is shared by up to four work-items, so that few of them have to design taps.
    const CoarseJob job = jobs[first_job + JOB];
    const uint count = is_strong ? 0 : high_count, sharing = min(count, job.member_count > 32 ? 2u : 4u);
    members += job.first_member;
    for (uint item = THREAD; item < sharing * job.member_count; item += THREADS) {
        const uint member = item % job.member_count;
        float2 weights[TAPS];
        const int first_tap = design_taps(weights, design, z_above(members[member].chirp_phase, job, shape), spectrum);
        for (uint at = item / job.member_count; at < count; at += sharing) {
            if (nearest_bin(padded, shape, point_of(first + high[at], shape), weights, first_tap) >= rules.bin_level) {
                atomic_max(highest + member, as_uint(power_of(from_halves(padded[first + high[at]])) / rules.point_share));
            }
        }
    }
    if (THREAD == THREADS - 1 && first == 0 && slot_count > 0) {
        const float wrapping = wrapping_of(padded, shape, (int)(rules.spacing * (spectrum + 0.5f)) + 2);
        summaries[(first_slot + JOB) % slot_count * shape.spectrum_count + spectrum] = (LagSummary){wrapping, 0};
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (THREAD == 0 && is_strong) list_candidate(counts, records, strong_record(first_job + JOB, spectrum));
    for (uint member = THREAD; member < job.member_count; member += THREADS) {
        const Record suspect = spike_record(members[member].pair, spectrum, estimate(as_float(highest[member]), 0), 1);
        if (highest[member] != 0) list_candidate(counts, records, suspect);
    }
    check_loops(counts);
}
