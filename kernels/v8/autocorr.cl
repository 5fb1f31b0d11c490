// Lists the spectra whose highest lag may be an autocorrelation.
//
// In:  partials[job][spectrum][partial_count] from cosine_columns.cl. Each has the sum of some lags in x,
//      and the highest of them in y.
// Out: autocorrelation records.
// A work-group handles one spectrum.

#define LOADS_AT_ONCE 16

INLINE float2 join(const float2 a, const float2 b) { return (float2)(a.x + b.x, fmax(a.y, b.y)); }

KERNEL autocorr(const uint2 grid_offset,
                __global const PairJob *jobs, const uint first_job, const uint spectrum_count,
                const uint fft_length, __global const float2 *partials, const uint partial_count,
                const float autocorr_floor,
                volatile __global ListCounts *counts, __global Record *records) {
    __local float2 joined[THREADS];
    partials += (JOB * spectrum_count + GROUP) * partial_count;
    float2 own = 0;
    for (uint first = THREAD; first < partial_count; first += LOADS_AT_ONCE * THREADS) {
        UNROLLED for (uint offset = 0; offset < LOADS_AT_ONCE * THREADS; offset += THREADS) {
            own = join(own, first + offset < partial_count ? partials[first + offset] : 0);
        }
    }
    joined[THREAD] = own;
    for (uint distance = THREADS / 2; distance > 0; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (THREAD < distance) joined[THREAD] = join(joined[THREAD], joined[THREAD + distance]);
    }
    if (THREAD > 0) return;
    const Estimate peak_power = estimate(joined[0].y * fft_length / joined[0].x, BASE_TOLERANCE);
    if (upper(peak_power) > autocorr_floor) {
        const PairJob job = jobs[first_job + JOB];
        list_candidate(counts, records, autocorr_record(job.pair, job.first_spectrum + GROUP, peak_power));
    }
}
