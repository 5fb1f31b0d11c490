// Reads each window twice: first for its mean, then to find its hot samples and to round it for the sieve.
// A sample is hot, and so may belong to a triplet, if it is at least hot_power times its window's mean.
//
// In:  power[job][spectrum][column].
// Out: triplet records, unless hot_power is infinite. Unless sieve_unit is 0, also
//      means[job][window][column] and rounded[job][window][column / bundle][sample][column % bundle], in
//      16 bits, with each window's mean scaled to sieve_unit. `bundle` is the number of columns that the
//      sieve wants side by side. A window whose highest sample is `ceiling` means or more is rounded to 0.
// A quad is four neighbouring columns. A work-group handles group_quads quads of one window, and a work-item
// every (THREADS / group_quads)th sample of one quad.

#define LOADS_AT_ONCE 8
#define EACH_LOADED(at) UNROLLED for (uint at = 0; at < LOADS_AT_ONCE; at++)

// Loads a work-item's next few samples, or zeros past the window's end.
INLINE void load_samples(float4 *samples, __global const float *window, const Windows windows, uint sample,
                         const uint step) {
    EACH_LOADED(at) {
        samples[at] = sample < windows.length ? FOUR_POWERS_AT(window, sample * (windows.fft_length / 4)) : 0;
        sample += step;
    }
}

// Combines the work-items' sums and peaks, and leaves each quad's at the front of the arrays. Read as
// floats, the arrays are then indexed by column.
INLINE void join_quads(__local float4 *sums, __local float4 *peaks, const uint width) {
    for (uint distance = THREADS / 2; distance >= width; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (THREAD < distance) {
            sums[THREAD] += sums[THREAD + distance];
            peaks[THREAD] = fmax(peaks[THREAD], peaks[THREAD + distance]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Stores a quad's samples rounded up, with two columns in each word. Adding 2^23 leaves the nearest whole
// number in a float's low bits.
INLINE void store_rounded(__global uint *rounded, const float4 scaled, const uint sample, const uint bundle,
                          const Windows windows) {
    const uint4 bits = as_uint4(fmin(scaled + 0.5f, SIEVE_CAP) + 8388608.0f);
    const uint2 words = (bits.even & 0xffff) | bits.odd << 16;
    if (sample >= windows.length) return;
    if (bundle > 2) *(__global uint2 *)(rounded + sample * (bundle / 2)) = words;
    else rounded[sample] = words.x, rounded[windows.length + sample] = words.y;
}

// Bit 4 * sample + column is set where a sample is hot.
INLINE uint hot_bits(const float4 *samples, const float4 hot) {
    uint all = 0;
    EACH_LOADED(at) {
        const int4 bits = (samples[at] >= hot) & (int4)(1, 2, 4, 8);
        all |= (uint)(bits.x | bits.y | bits.z | bits.w) << 4 * at;
    }
    return all;
}

INLINE float4 tolerances_of(const float4 means, const float typical_power) {
    return (float4)(tolerance_of(means.x, typical_power), tolerance_of(means.y, typical_power),
                    tolerance_of(means.z, typical_power), tolerance_of(means.w, typical_power));
}

KERNEL scan(const uint2 grid_offset,
            __global const PairJob *jobs, const uint first_job, const Windows windows, const uint group_quads,
            __global const float *power, const float hot_power, const float sieve_unit, const float ceiling,
            const uint bundle, __global float *means, __global uint *rounded,
            volatile __global ListCounts *counts, __global Record *records) {
    __local float4 sums[THREADS], peaks[THREADS];
    __local HotList list;
    const uint length = windows.fft_length, width = known_power_of_two(group_quads);
    const uint stride = known_power_of_two(length / 4), step = THREADS / width;
    const uint own_quad = THREAD % width, first_sample = THREAD / width;
    const uint index = GROUP * width / stride, first_column = 4 * (GROUP * width % stride);
    const uint column = first_column + 4 * own_quad;
    __global const float *group_window = window_of(power, windows, JOB, index, first_column);
    __global const float *window = POWERS_FROM(group_window, 4 * own_quad);
    clear_hot_list(&list);
    if (THREAD == 0 && GROUP == 0 && JOB == 0) counts->survivors = 0;

    float4 samples[LOADS_AT_ONCE], sum = 0, highest = 0;
    for (uint first = first_sample; first < windows.length; first += LOADS_AT_ONCE * step) {
        load_samples(samples, window, windows, first, step);
        EACH_LOADED(at) sum += samples[at], highest = fmax(highest, samples[at]);
    }
    sums[THREAD] = sum;
    peaks[THREAD] = highest;
    join_quads(sums, peaks, width);
    const float4 mean = sums[own_quad] / windows.length;
    const float4 tolerance = tolerances_of(mean, windows.typical_power);
    const int4 searched = mean > 0 & (int4)(column > 0 ? -1 : 0, -1, -1, -1);
    const float4 hot = select((float4)INFINITY, hot_power * mean * (1 - tolerance), searched);
    const int4 folded = searched & (peaks[own_quad] < ceiling * (1 + tolerance) * mean);
    const float4 scale = select((float4)0, sieve_unit * (1 + tolerance) / mean, folded);
    const bool rounds = sieve_unit > 0, has_hot = any(highest >= hot);

    const uint all_windows = JOB * windows.count + index;
    if (rounds && first_sample == 0) vstore4(mean, 0, means + all_windows * length + column);
    rounded += ((all_windows * length + (column & -bundle)) * windows.length + (column & (bundle - 1))) / 2;
    for (uint first = first_sample; (rounds || has_hot) && first < windows.length; first += LOADS_AT_ONCE * step) {
        if (windows.length > LOADS_AT_ONCE * step) load_samples(samples, window, windows, first, step);
        if (rounds) EACH_LOADED(at) store_rounded(rounded, samples[at] * scale, first + at * step, bundle, windows);
        for (uint bits = has_hot ? hot_bits(samples, hot) : 0; bits != 0; bits &= bits - 1) {
            const uint sample = first + lowest_bit(bits) / 4 * step;
            if (sample < windows.length) add_hot_sample(&list, sample, 4 * own_quad + lowest_bit(bits) % 4);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    __local const float *column_sums = (__local const float *)sums, *column_peaks = (__local const float *)peaks;
    mark_triplets(&list, group_window, windows, column_sums, hot_power);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint own = THREAD; own < 4 * width; own += THREADS) {
        if (!is_marked(&list, own)) continue;
        const float own_mean = column_sums[own] / windows.length;
        const Estimate peak = estimate(column_peaks[own] / own_mean, tolerance_of(own_mean, windows.typical_power));
        list_candidate(counts, records, triplet_record(jobs[first_job + JOB].pair, first_column + own, index, peak));
    }
    check_loops(counts);
}
