// The noise in each run of a spectrum's bins, as in src/tones/voltages/levels.rs. A job is one polarisation of one spectrum.
//
// Constants: RUN_BINS, and the RUNS in a spectrum; CAP, CAPPED_MEAN, OVER_GEOMETRIC, NEIGHBOUR_SHARE and LOWEST.

// The mean over a run, given each work-item's sum.
INLINE float run_mean(const float sum, __local float *sums) {
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[THREAD] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    float total = 0;
    for (uint at = 0; at < THREADS; at++) total += sums[at];
    return total / RUN_BINS;
}

// In:  powers[job][bin].  Out: levels[first_job + job][run].  A work-group measures one run.
KERNEL tone_levels(const uint2 grid_offset,
                   __global const float *powers, const uint first_job, __global float *levels) {
    __local float sums[THREADS];
    powers += (JOB * RUNS + GROUP) * RUN_BINS + THREAD;
    float sum = 0;
    for (uint bin = 0; bin < RUN_BINS; bin += THREADS) sum += (float)as_int(powers[bin]);
    float level = as_float((uint)run_mean(sum, sums)) * OVER_GEOMETRIC;
    for (uint pass = 0; pass < 2; pass++) {
        sum = 0;
        for (uint bin = 0; bin < RUN_BINS; bin += THREADS) sum += min(powers[bin], CAP * level);
        level = run_mean(sum, sums) / CAPPED_MEAN;
    }
    if (THREAD == 0) levels[(first_job + JOB) * RUNS + GROUP] = max(level, LOWEST);
}

// In:  levels[job][run].  Out: scales[job][run].  A work-item takes one run.
KERNEL tone_scales(const uint2 grid_offset,
                   __global const float *levels, const float knee, __global float *scales) {
    const uint run = GROUP * THREADS + THREAD;
    if (run >= RUNS) return;
    levels += JOB * RUNS;
    const float beside = max(levels[(run + 1) % RUNS], levels[(run + RUNS - 1) % RUNS]);
    scales[JOB * RUNS + run] = 1 / (knee * max(levels[run], NEIGHBOUR_SHARE * beside));
}
