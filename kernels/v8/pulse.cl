// Folds the sieve's survivors in single precision, and lists those that reach the floor.
//
// In:  survivors, power[job][spectrum][column], means[job][window][column] from scan.cl;
//      levels[slices - 3][(fold_stride >> halving) + fold length], the sums that a fold must pass to be
//      reported. fold_stride is a power of two above the longest fold.
// Out: fold records. sums[group][fold_stride] is scratch space.
// A work-group folds one survivor after another. A work-item handles every THREADS-th element of a fold.

// The survivors that one run of the kernel folds.
typedef struct {
    uint first, end;
    uint group_count;   // the work-groups that share them
    uint length_index;  // an index into ListCounts.most_survivors
} SurvivorRange;

// Each float4 holds two estimates: a score in xy, and an excess over the level in zw. This returns the
// higher score with the higher excess.
INLINE float4 higher(const float4 a, const float4 b) {
    return (float4)(upper(b.xy) > upper(a.xy) ? b.xy : a.xy, upper(b.zw) > upper(a.zw) ? b.zw : a.zw);
}

// The score and the excess of a fold whose highest element, a sum of `adds` samples, is `top` means.
INLINE float4 measure(const float top, const float adds, const float level, const float tolerance) {
    return (float4)((float2)(top - adds, top * tolerance) / (level - adds),
                    (float2)(top - level, top * tolerance) / adds);
}

KERNEL pulse(const uint2 grid_offset,
             __global const PairJob *jobs, const uint first_job, const Windows windows, const Periods periods,
             __global const float *power, __global const float *means, __global const float *levels,
             const uint fold_stride, const float score_floor, __global const Survivor *survivors,
             const SurvivorRange range, __global float *sums,
             volatile __global ListCounts *counts, __global Record *records) {
    __local float4 highest[THREADS];
    const uint survivor_count = counts->survivors;
    if (GROUP == 0 && THREAD == 0) atomic_max(counts->most_survivors + range.length_index, survivor_count);
    const uint end = min(min(survivor_count, counts->capacity), range.end);
    sums += GROUP * fold_stride;
    for (uint index = range.first + GROUP; index < end; index += range.group_count) {
        const Survivor survivor = survivors[index];
        const Period period = period_at(periods, survivor.period);
        __global const float *window = window_of(power, windows, survivor.job, survivor.window, survivor.column);
        const float mean =
            means[(survivor.job * windows.count + survivor.window) * windows.fft_length + survivor.column];
        const float tolerance = tolerance_of(mean, windows.typical_power);

        float4 own = (float4)(-FLT_MAX, 0, -FLT_MAX, 0);
        for (uint halving = 0; halving <= periods.halvings; halving++) {
            const uint length = fold_length(period) >> halving;
            const uint step = ((2 * fold_length(period) >> halving) + 1) / 2;
            float top = 0;
            for (uint element = THREAD; element < length; element += THREADS) {
                float sum = halving > 0 ? sums[element] + sums[element + step] : 0;
#pragma unroll
                for (uint slice = 0; slice < 5; slice++) {
                    if (halving > 0 || slice >= period.slices) continue;
                    const uint sample = element + SLICE_OFFSET(period.slices, period.span, slice);
                    sum += POWER_AT(window, sample * windows.fft_length);
                }
                sums[element] = sum;
                top = fmax(top, sum);
            }
            const float level = levels[(period.slices - 3) * 2 * fold_stride + (fold_stride >> halving) + length];
            own = higher(own, measure(top / mean, period.slices << halving, level, tolerance));
            barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
        }
        highest[THREAD] = own;
        barrier(CLK_LOCAL_MEM_FENCE);

        if (THREAD == 0) {
            for (uint other = 1; other < THREADS; other++) own = higher(own, highest[other]);
            const Record folds = folds_record(jobs[first_job + survivor.job].pair, survivor.column,
                                              survivor.window, survivor.period, own.xy, own.zw);
            if (upper(own.xy) >= score_floor) list_candidate(counts, records, folds);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    check_loops(counts);
}
