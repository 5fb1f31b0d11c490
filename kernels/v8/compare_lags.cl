// Lists the suspects for autocorrelations: the pairs between a job's rate and the one before it in which a lag may
// reach a floor. src/v8/screen/coarse/margins.rs explains the rules.
//
// In:  bounds[slot][spectrum][row][column] and summaries[slot][spectrum], from lag_columns.cl and refine.cl.
// Out: autocorrelation records, whose estimate is the most that the pair's spectrum can have.
// A work-group handles LAGS_EACH lags for each work-item, of one spectrum.
//
// Constants: MAX_MEMBERS, the most pairs in a job.

#define LAGS_EACH 16

typedef struct {
    float floors[2], angle_shares[2];
    float lag_share, spacing;
    uint column_count;  // of the bounds
} LagRules;

INLINE float lag_angle(const float share_of_length, const LagRules rules) {
    return M_PI_F * share_of_length * (1 - share_of_length) * rules.spacing;
}

INLINE float sine(const float angle) { return phasor((int)(angle * (2147483648.0f / M_PI_F))).y; }

// The lag at an index of a spectrum's bounds, over twice the FFT's length. Very short ones are rounded up, so that
// their sines are exact enough to divide by.
INLINE float lag_share_at(const uint index, const PaddedShape shape, const LagRules rules) {
    const uint row = index / rules.column_count, column = index % rules.column_count;
    const uint row_length = shape.fft_length / shape.row_count;
    const int output = column < row_length / 2 ? 2 * column + 1 : 2 * column - row_length;
    const int signed_row = row < shape.row_count / 4 ? row : row - shape.row_count / 2;
    return fmax(fabs((float)(output + 2 * (int)row_length * signed_row)) / (2 * shape.fft_length), 1e-3f);
}

KERNEL compare_lags(const uint2 grid_offset,
                    __global const CoarseJob *jobs, const uint first_job, __global const PairJob *members,
                    const PaddedShape shape, const uint first_slot, const uint slot_count,
                    __global const float *bounds, __global const LagSummary *summaries, const LagRules rules,
                    volatile __global ListCounts *counts, __global Record *records) {
    __local uint highest[2 * MAX_MEMBERS];
    const uint count = shape.row_count / 2 * rules.column_count, groups = (count - 1) / (LAGS_EACH * THREADS) + 1;
    const uint spectrum = GROUP / groups, first = GROUP % groups * LAGS_EACH * THREADS + THREAD;
    const uint2 slots = (first_slot + JOB + (uint2)(slot_count - 1, 0)) % slot_count * shape.spectrum_count + spectrum;
    const CoarseJob before = jobs[first_job + JOB - 1];
    const uint member_count = before.member_count + jobs[first_job + JOB].member_count;
    members += before.first_member;
    for (uint member = THREAD; member < 2 * MAX_MEMBERS; member += THREADS) highest[member] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    const LagSummary ends[2] = {summaries[slots.x], summaries[slots.y]};
    const float2 wrapping = (float2)(ends[0].wrapping, ends[1].wrapping);
    const float length = shape.fft_length;
    const float unit = rules.lag_share * (length + fmin((float)min(ends[0].sum, ends[1].sum), 0.25f * length));
    // Mesa crashes on an argument that is indexed at run time.
    const float floors[2] = {rules.floors[0], rules.floors[1]};
    const float angle_shares[2] = {rules.angle_shares[0], rules.angle_shares[1]};
    float least = INFINITY;
    UNROLLED for (uint rule = 0; rule < 2; rule++) {
        const float cosine = sine(M_PI_F / 2 - 0.5f * angle_shares[rule] * lag_angle(0.26f, rules));
        least = fmin(least, sqrt(floors[rule] * unit) * cosine);
    }
    uint high = 0;
    UNROLLED for (uint at = 0; at < LAGS_EACH; at++) {
        const uint index = min(first + at * THREADS, count - 1);
        const float2 both = (float2)(bounds[slots.x * count + index], bounds[slots.y * count + index]) + wrapping;
        high |= (uint)(fmax(both.x, both.y) >= least) << at;
    }
    for (; high != 0; high &= high - 1) {
        const uint index = min(first + lowest_bit(high) * THREADS, count - 1);
        const float2 both = (float2)(bounds[slots.x * count + index], bounds[slots.y * count + index]) + wrapping;
        UNROLLED for (uint rule = 0; rule < 2; rule++) {
            const float angle = angle_shares[rule] * lag_angle(lag_share_at(index, shape, rules), rules);
            // No point between the ends is higher than the crest of the cosine through them.
            const float quadrature = (both.y - both.x * sine(M_PI_F / 2 - angle)) / sine(angle);
            if (both.x * both.x + quadrature * quadrature < floors[rule] * unit) continue;
            for (uint member = 0; member < member_count; member++) {
                const float share = z_above(members[member].chirp_phase, before, shape) / rules.spacing;
                if (share < -1e-4f || share > 1 + 1e-4f) continue;
                const float between = (both.x * sine(angle * (1 - share)) + both.y * sine(angle * share)) / sine(angle);
                const float bound = between * between / unit;
                if (bound >= floors[rule]) atomic_max(highest + member, as_uint(fmin(bound, 1e9f)));
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint member = THREAD; member < member_count; member += THREADS) {
        const Record suspect = autocorr_record(members[member].pair, spectrum, estimate(as_float(highest[member]), 0));
        if (highest[member] != 0) list_candidate(counts, records, suspect);
    }
}
