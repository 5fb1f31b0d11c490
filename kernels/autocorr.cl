// Names the spectra whose highest lag may be an autocorrelation.
//
// In:  parts[job][spectrum][part_count] from cosine_columns.cl.
// Out: autocorrelation records.
// A work-group is one spectrum.

#define LOADS_AT_ONCE 16

INLINE float2 join(const float2 a, const float2 b) { return (float2)(a.x + b.x, fmax(a.y, b.y)); }

KERNEL autocorr(SLICE,
                __global const Job *jobs, const uint first_job, const uint spectrum_count, const uint length,
                __global const float2 *parts, const uint part_count, const float autocorr_floor, OUTBOX) {
    __local float2 joined[THREADS];
    parts += (JOB * spectrum_count + GROUP) * part_count;
    float2 own = 0;
    for (uint first = THREAD; first < part_count; first += LOADS_AT_ONCE * THREADS) {
        UNROLLED for (uint part = 0; part < LOADS_AT_ONCE * THREADS; part += THREADS) {
            own = join(own, first + part < part_count ? parts[first + part] : 0);
        }
    }
    joined[THREAD] = own;
    for (uint reach = THREADS / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (THREAD < reach) joined[THREAD] = join(joined[THREAD], joined[THREAD + reach]);
    }
    if (THREAD > 0) return;
    const float2 peak_power = figure(joined[0].y * length / joined[0].x, BASE_TOLERANCE);
    if (upper(peak_power) > autocorr_floor) {
        const Record peak = {.kind = AUTOCORR, .pair = jobs[first_job + JOB].pair, .place = GROUP,
                             .first = peak_power};
        post(tally, records, peak);
    }
}
