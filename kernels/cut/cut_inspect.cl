// Looks for the signs of lost samples that src/band/losses.rs describes. The host cuts any chunk that has one.
//
// In:  blocks of `length` samples, which start `hop` apart. A job is a block, and a work-item takes LOSS_GROUP of its samples.
// Out: signs[first_block + block], which must start at 0. Magnitudes are kept as their bits, which sort as they do, with NaN
//      above them all.

typedef struct {
    uint highest;
    uint highest_flat;
    uint is_stuck;
} LossSigns;

INLINE void raise_to(volatile __global uint *highest, const uint value) {
    if (value > *highest) atomic_max(highest, value);
}

KERNEL cut_inspect(const uint2 grid_offset,
                   __global const float2 *samples, const uint length, const uint hop, const uint stuck_run,
                   const float full_scale, const uint first_block, volatile __global LossSigns *signs) {
    const uint first = (GROUP * THREADS + THREAD) * LOSS_GROUP;
    if (first >= length) return;
    samples += JOB * hop;
    signs += first_block + JOB;
    uint extents[LOSS_GROUP], highest = 0, run = 0, longest_run = 0;
    float2 last = NAN;
    UNROLLED for (uint at = 0; at < LOSS_GROUP; at++) {
        const float2 sample = samples[first + at];
        extents[at] = max(as_uint(fabs(sample.x)), as_uint(fabs(sample.y)));
        highest = max(highest, extents[at]);
        run = all(sample == last) ? run + 1 : 1;
        longest_run = max(longest_run, run);
        last = sample;
    }
    for (uint at = first + LOSS_GROUP; at < length && run < stuck_run && all(samples[at] == last); at++) run++;
    if (max(run, longest_run) >= stuck_run) signs->is_stuck = 1;

    const uint rail = min(highest, as_uint(full_scale));
    uint at_rail = 0;
    UNROLLED for (uint at = 0; at < LOSS_GROUP; at++) at_rail += extents[at] >= rail;
    raise_to(&signs->highest, highest);
    if (at_rail >= LOSS_GROUP / 2) raise_to(&signs->highest_flat, rail);
}
