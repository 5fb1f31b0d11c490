// Makes the rough powers of some members of one coarse rate, by filtering its padded spectra.
//
// In:  padded[spectrum][parity][column] of the job; means[spectrum].
// Out: power[member][spectrum][bin], as halves, in units of the typical power.
// A work-group handles a tile of one spectrum, whose points it keeps in local memory, at every member in turn. A
// work-item handles four neighbouring bins.
//
// Constants: MAX_MEMBERS, the most pairs in a job; MAX_HALO, the most points that a filter reaches past its bin.

#define TILE_BINS (4 * THREADS)
// Neighbouring work-items read points that are 8 apart, so those are stored side by side.
#define PHASE_STRIDE (THREADS + MAX_HALO / 4 + 2)
#define TILE_AT(point) tile[(point) % 8 * PHASE_STRIDE + (point) / 8]

// `tile` starts at this work-item's first bin. Only the taps from `skipped` to TAPS - `skipped` are used.
INLINE float4 filter(__local const float2 *tile, const uint first, __local const float2 *weights, const uint skipped) {
    float2 points[TAPS + 6], sums[4] = {(float2)0, (float2)0, (float2)0, (float2)0};
    UNROLLED for (uint at = skipped; at < TAPS + 6 - skipped; at++) points[at] = TILE_AT(first + at);
    UNROLLED for (uint tap = skipped; tap < TAPS - skipped; tap++) {
        UNROLLED for (uint bin = 0; bin < 4; bin++) sums[bin] = multiply_add(weights[tap], points[2 * bin + tap], sums[bin]);
    }
    return (float4)(power_of(sums[0]), power_of(sums[1]), power_of(sums[2]), power_of(sums[3]));
}

// Each case has the places of its points as constants, which saves working them out.
#define FILTER_AT_PHASE(phase, skipped) \
    case phase: powers = filter(tile + THREAD + first / 8, phase, weights[member], skipped); break;
#define FILTER(skipped) switch (first % 8) { \
    FILTER_AT_PHASE(0, skipped) FILTER_AT_PHASE(1, skipped) FILTER_AT_PHASE(2, skipped) FILTER_AT_PHASE(3, skipped) \
    FILTER_AT_PHASE(4, skipped) FILTER_AT_PHASE(5, skipped) FILTER_AT_PHASE(6, skipped) FILTER_AT_PHASE(7, skipped) \
}

KERNEL nearby(const uint2 grid_offset,
              __global const CoarseJob *jobs, const uint job, __global const PairJob *members,
              const uint first_member, const uint member_count, const PaddedShape shape, const uint halo,
              __global const uint *padded, __global const float *means, const float typical_power,
              __global const TapDesign *design, const uint tap_count, __global uint *power) {
    __local float2 tile[8 * PHASE_STRIDE], weights[MAX_MEMBERS][TAPS];
    __local uint firsts[MAX_MEMBERS];
    const uint length = known_power_of_two(shape.fft_length);
    const uint spectrum = GROUP * TILE_BINS / length, first_bin = GROUP * TILE_BINS % length;
    const float scale = sqrt(means[spectrum] / typical_power);
    padded += spectrum * 2 * length;
#pragma unroll 4
    for (uint point = THREAD; point < 2 * (TILE_BINS + halo); point += THREADS) {
        TILE_AT(point) = point_at(padded, shape, 2 * first_bin + point - halo) * scale;
    }
    for (uint member = THREAD; member < member_count; member += THREADS) {
        float2 own[TAPS];
        const float z = z_above(members[first_member + member].chirp_phase, jobs[job], shape);
        firsts[member] = halo + design_taps(own, design, z, spectrum);
        UNROLLED for (uint tap = 0; tap < TAPS; tap++) weights[member][tap] = own[tap];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    __global uint2 *out = (__global uint2 *)power + GROUP * THREADS + THREAD;
    for (uint member = 0; member < member_count; member++, out += shape.spectrum_count * (length / 4)) {
        const uint first = firsts[member];
        float4 powers = 0;
        if (tap_count < TAPS) FILTER(1) else FILTER(0)
        *out = (uint2)(to_halves(powers.xy), to_halves(powers.zw));
    }
}
