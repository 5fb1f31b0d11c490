// The first step of following up, as in src/tones/follow_up/join.rs. A work-group takes one lead.
//
// In:  values[polarisation][sample][lead], and the step's points[shape][row].
// Out: series[place][polarisation][sample] and passed[place], for the first lead and for each whose best track has
//      `least_power`. `count` gives out the places, and must start at 0.

#define LARGEST_HALF 65504.0f
#define ROW_SAMPLES (ROW_POINTS / 2)

typedef struct {
    uint lead;
    float power;
} Passed;

KERNEL tone_join(const uint2 grid_offset,
                 __global const float2 *values, const uint leads, const uint polarisations, const uint length,
                 __global const uchar *points, const uint shapes, const float least_power,
                 volatile __global uint *count, __global Passed *passed, __global float2 *series) {
    // Halves let the longest integration fit.
    __local ushort powers[JOINED_ROWS * ROW_POINTS];
    __local float partial[THREADS];
    __local uint place;
    const uint rows = (length + ROW_SAMPLES - 1) / ROW_SAMPLES, terms = polarisations * length;
    values += GROUP;

    const float2 turn = phasor(-FRACTION(THREAD, ROW_POINTS));
    for (uint cell = THREAD; cell < rows * ROW_POINTS; cell += THREADS) {
        const uint first = cell / ROW_POINTS * ROW_SAMPLES, samples = min(length - first, (uint)ROW_SAMPLES);
        float power = 0;
        for (uint start = first; start < terms; start += length) {
            float2 sum = 0;
            UNROLLED for (int at = ROW_SAMPLES - 1; at >= 0; at--) {
                sum = multiply(sum, turn) + (at < samples ? values[(start + at) * leads] : 0);
            }
            power += power_of(sum);
        }
        vstore_half(min(power / samples, LARGEST_HALF), cell, (__local half *)powers);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float best = 0;
    for (uint track = THREAD; track < shapes * STARTS; track += THREADS) {
        __global const uchar *own = points + track / STARTS * rows;
        float sum = 0;
        for (uint row = 0; row < rows; row++) {
            sum += vload_half(row * ROW_POINTS + (own[row] + track % STARTS) % ROW_POINTS, (__local const half *)powers);
        }
        best = max(best, sum);
    }
    partial[THREAD] = best;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (THREAD == 0) {
        for (uint item = 1; item < THREADS; item++) best = max(best, partial[item]);
        const Passed own = {GROUP, best};
        place = GROUP == 0 || best >= least_power ? atomic_inc(count) : UINT_MAX;
        if (place < leads) passed[place] = own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (place < leads) for (uint at = THREAD; at < terms; at += THREADS) series[place * terms + at] = values[at * leads];
}
