// Reads each window twice: for its mean, then to list its hot samples and to round it for the sieve.
//
// In:  power[job][spectrum][column].
// Out: triplet records, unless hot_power is infinite. Unless sieve_unit is 0, also
//      means[job][window][column] and rounded[job][window][column / bundle][place][column % bundle].
// A work-group is `width` columns of one window. A work-item is every (THREADS / width)th sample of
// one column.

KERNEL scan(__global const Job *jobs, const uint first_job, const Windows windows, const uint width,
            __global const float *power, const float hot_power, const float sieve_unit, const uint bundle,
            __global float *means, __global ushort *rounded, OUTBOX) {
    __local float2 parts[THREADS], levels[THREADS];
    __local uint marked[THREADS], hot[HOT_CAPACITY], hot_count;
    const uint stride = windows.fft_length, step = THREADS / width;
    const uint own_column = THREAD & (width - 1), first_place = THREAD / width;
    const uint index = GROUP * width / stride, column = (GROUP * width & (stride - 1)) + own_column;
    __global const float *window = window_of(power, windows, JOB, index, column);

    float sum = 0, highest = 0;
#pragma unroll 8
    for (uint place = first_place; place < windows.length; place += step) {
        sum += window[place * stride];
        highest = fmax(highest, window[place * stride]);
    }
    parts[THREAD] = (float2)(sum, highest);
    marked[THREAD] = 0;
    if (THREAD == 0) hot_count = 0;
    if (THREAD == 0 && GROUP == 0 && JOB == 0) tally->survivors = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    sum = 0;
    for (uint part = own_column; part < THREADS; part += width) {
        sum += parts[part].x;
        highest = fmax(highest, parts[part].y);
    }
    const float mean = sum / windows.length, slack = slack_of(mean, windows.typical_power);
    const bool searched = column > 0 && mean > 0;
    const float2 own_levels = searched ? hot_power * mean * (float2)(1 - slack, 1 + slack) : INFINITY;
    levels[THREAD] = own_levels;

    const uint all_windows = JOB * windows.count + index;
    const float scale = searched ? sieve_unit * (1 + slack) / mean : 0;
    rounded += (all_windows * stride + (column & -bundle)) * windows.length + (column & (bundle - 1));
    if (sieve_unit > 0 || parts[THREAD].y >= own_levels.x) {
#pragma unroll 4
        for (uint place = first_place; place < windows.length; place += step) {
            const float sample = window[place * stride];
            if (sieve_unit > 0) rounded[place * bundle] = convert_ushort_rtp(fmin(sample * scale, SIEVE_CAP));
            if (sample >= own_levels.x) {
                hot[min(atomic_inc(&hot_count), HOT_CAPACITY - 1u)] = HOT_ENTRY(place, own_column);
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // With more hot samples than the list holds, every window that has one goes to the host.
    const uint count = hot_count;
    if (count <= HOT_CAPACITY) mark_triplets(window - own_column, stride, hot, count, levels, marked);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (first_place > 0) return;
    if (sieve_unit > 0) means[all_windows * stride + column] = mean;
    if (marked[own_column] || (count > HOT_CAPACITY && highest >= own_levels.x)) {
        const Record triplet = {.kind = TRIPLET, .pair = jobs[first_job + JOB].pair, .place = column,
                                .window = index, .first = figure(highest / mean, slack)};
        post(tally, records, triplet);
    }
}
