// Reads each window twice: for its mean, then to list its hot samples and to round it for the sieve.
//
// In:  power[job][spectrum][column].
// Out: triplet records, unless hot_power is infinite. Unless sieve_unit is 0, also
//      means[job][window][column] and rounded[job][window][column / bundle][place][column % bundle].
//      A column whose peak is `ceiling` means or more is rounded to 0.
// A work-group is `width` quads of one window, a quad being four neighbouring columns. A work-item is
// every (THREADS / width)th sample of one quad.

// Leaves each quad's totals at the front of the arrays, so that as floats they are by column.
INLINE void join_quads(__local float4 *sums, __local float4 *peaks, const uint width) {
    for (uint reach = THREADS / 2; reach >= width; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (THREAD < reach) {
            sums[THREAD] += sums[THREAD + reach];
            peaks[THREAD] = fmax(peaks[THREAD], peaks[THREAD + reach]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Two columns in each word, rounded up: adding 2^23 leaves the nearest whole number in a float's low bits.
INLINE uint2 round_up(const float4 scaled) {
    const uint4 bits = as_uint4(fmin(scaled + 0.5f, SIEVE_CAP) + 8388608.0f);
    return (bits.even & 0xffff) | bits.odd << 16;
}

INLINE float4 slacks_of(const float4 means, const float typical_power) {
    return (float4)(slack_of(means.x, typical_power), slack_of(means.y, typical_power),
                    slack_of(means.z, typical_power), slack_of(means.w, typical_power));
}

KERNEL scan(SLICE,
            __global const Job *jobs, const uint first_job, const Windows windows, const uint width,
            __global const float *power, const float hot_power, const float sieve_unit, const float ceiling,
            const uint bundle, __global float *means, __global uint *rounded, OUTBOX) {
    __local float4 sums[THREADS], peaks[THREADS];
    __local HotList list;
    const uint length = windows.fft_length, stride = length / 4, step = THREADS / width;
    const uint quad = THREAD & (width - 1), first_place = THREAD / width;
    const uint index = GROUP * width / stride, first_column = 4 * (GROUP * width & (stride - 1));
    const uint column = first_column + 4 * quad;
    __global const float *group_window = window_of(power, windows, JOB, index, first_column);
    __global const float4 *window = (__global const float4 *)group_window + quad;
    clear_hot_list(&list);
    if (THREAD == 0 && GROUP == 0 && JOB == 0) tally->survivors = 0;

    float4 sum = 0, highest = 0;
#pragma unroll 8
    for (uint place = first_place; place < windows.length; place += step) {
        sum += window[place * stride];
        highest = fmax(highest, window[place * stride]);
    }
    sums[THREAD] = sum;
    peaks[THREAD] = highest;
    join_quads(sums, peaks, width);
    const float4 mean = sums[quad] / windows.length;
    const float4 slack = slacks_of(mean, windows.typical_power);
    const int4 searched = mean > 0 & (int4)(column > 0 ? -1 : 0, -1, -1, -1);
    const float4 hot = select((float4)INFINITY, hot_power * mean * (1 - slack), searched);

    if (sieve_unit > 0) {
        const uint all_windows = JOB * windows.count + index;
        const float4 scale = select((float4)0, sieve_unit * (1 + slack) / mean, searched & (peaks[quad] < ceiling * mean));
        if (first_place == 0) vstore4(mean, 0, means + all_windows * length + column);
        rounded += ((all_windows * length + (column & -bundle)) * windows.length + (column & (bundle - 1))) / 2;
#pragma unroll 8
        for (uint place = first_place; place < windows.length; place += step) {
            const uint2 words = round_up(window[place * stride] * scale);
            if (bundle > 2) *(__global uint2 *)(rounded + place * (bundle / 2)) = words;
            else rounded[place] = words.x, rounded[windows.length + place] = words.y;
        }
    }
    if (any(highest >= hot)) {
#pragma unroll 4
        for (uint place = first_place; place < windows.length; place += step) {
            list_hot(&list, place, 4 * quad, window[place * stride] >= hot);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    __local const float *column_sums = (__local const float *)sums, *column_peaks = (__local const float *)peaks;
    mark_triplets(&list, group_window, windows, column_sums, hot_power);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint own = THREAD; own < 4 * width; own += THREADS) {
        if (!is_marked(&list, own)) continue;
        const float own_mean = column_sums[own] / windows.length;
        const float2 peak = figure(column_peaks[own] / own_mean, slack_of(own_mean, windows.typical_power));
        const Record triplet = {.kind = TRIPLET, .pair = jobs[first_job + JOB].pair, .window = index,
                                .place = first_column + own, .first = peak};
        post(tally, records, triplet);
    }
}
