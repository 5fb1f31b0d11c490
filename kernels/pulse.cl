// Folds the sieve's survivors in single precision, and names those that reach the floor.
//
// In:  survivors, power[job][spectrum][column], means[job][window][column] from scan.cl;
//      levels[slices - 3][(level_row >> halving) + fold length].
// Out: pulse records. sums[group][level_row] is scratch space.
// A work-group takes survivors in turn. A work-item is every THREADS-th element of a fold.

// The survivors that one launch takes.
typedef struct {
    uint first, end, group_count, length_index;
} Share;

// A score's figure in xy, and that of the excess over the level in zw. Each keeps its higher.
INLINE float4 higher(const float4 a, const float4 b) {
    return (float4)(upper(b.xy) > upper(a.xy) ? b.xy : a.xy, upper(b.zw) > upper(a.zw) ? b.zw : a.zw);
}

INLINE float4 measure(const float top, const float adds, const float level, const float tolerance) {
    return (float4)((float2)(top - adds, top * tolerance) / (level - adds), (float2)(top - level, top * tolerance) / adds);
}

KERNEL pulse(SLICE,
             __global const Job *jobs, const uint first_job, const Windows windows, const Periods periods,
             __global const float *power, __global const float *means, __global const float *levels,
             const uint level_row, const float score_floor, __global const Survivor *survivors,
             const Share share, __global float *sums, OUTBOX) {
    __local float4 highest[THREADS];
    const uint survivor_count = tally->survivors;
    if (GROUP == 0 && THREAD == 0) atomic_max(tally->most_survivors + share.length_index, survivor_count);
    const uint end = min(min(survivor_count, tally->capacity), share.end);
    sums += GROUP * level_row;
    for (uint index = share.first + GROUP; index < end; index += share.group_count) {
        const Survivor at = survivors[index];
        const Period period = period_at(periods, at.period);
        __global const float *window = window_of(power, windows, at.job, at.window, at.column);
        const float mean = means[(at.job * windows.count + at.window) * windows.fft_length + at.column];
        const float tolerance = tolerance_of(mean, windows.typical_power);

        float4 own = (float4)(-FLT_MAX, 0, -FLT_MAX, 0);
        for (uint halving = 0; halving <= periods.halvings; halving++) {
            const uint length = fold_length(period) >> halving;
            const uint step = ((2 * fold_length(period) >> halving) + 1) / 2;
            float top = 0;
            for (uint element = THREAD; element < length; element += THREADS) {
                float sum = halving > 0 ? sums[element] + sums[element + step] : 0;
#pragma unroll
                for (uint part = 0; part < 5; part++) {
                    if (halving > 0 || part >= period.slices) continue;
                    sum += window[(element + SLICE_OFFSET(period.slices, period.span, part)) * windows.fft_length];
                }
                sums[element] = sum;
                top = fmax(top, sum);
            }
            const float level = levels[(period.slices - 3) * 2 * level_row + (level_row >> halving) + length];
            own = higher(own, measure(top / mean, period.slices << halving, level, tolerance));
            barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
        }
        highest[THREAD] = own;
        barrier(CLK_LOCAL_MEM_FENCE);

        if (THREAD == 0) {
            for (uint other = 1; other < THREADS; other++) own = higher(own, highest[other]);
            const Record folds = {.kind = FOLDS, .pair = jobs[first_job + at.job].pair, .place = at.column,
                                  .window = at.window, .extra = at.period, .first = own.xy, .second = own.zw};
            if (upper(own.xy) >= score_floor) post(tally, records, folds);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
