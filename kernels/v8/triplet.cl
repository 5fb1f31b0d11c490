// The part of scan.cl that decides which of a work-group's columns may hold a triplet: three evenly spaced
// hot samples, with cooler ones between them.

#define HOT_CAPACITY 1024
#define GROUP_COLUMNS (4 * THREADS)

// The hot samples that a work-group has found.
typedef struct {
    uint count;
    uint entries[HOT_CAPACITY];      // sample * GROUP_COLUMNS + column
    uint marks[GROUP_COLUMNS / 32];  // a bit for each column that is to be listed as a candidate
} HotList;

INLINE void clear_hot_list(__local HotList *list) {
    if (THREAD == 0) list->count = 0;
    if (THREAD < GROUP_COLUMNS / 32) list->marks[THREAD] = 0;
}

INLINE void mark(__local HotList *list, const uint column) {
    atomic_or(list->marks + column / 32, 1u << column % 32);
}

INLINE bool is_marked(__local const HotList *list, const uint column) {
    return list->marks[column / 32] >> column % 32 & 1;
}

// If the list is full, the column is marked without a test, and the host decides.
INLINE void add_hot_sample(__local HotList *list, const uint sample, const uint column) {
    const uint index = atomic_inc(&list->count);
    if (index < HOT_CAPACITY) list->entries[index] = sample * GROUP_COLUMNS + column;
    else mark(list, column);
}

// Whether any sample strictly between `from` and `to` is below `cool`.
INLINE bool may_cool_between(__global const float *window, const uint stride, const uint from, const uint to,
                             const float cool) {
    for (uint sample = from + 1; sample < to; sample++) {
        if (POWER_AT(window, sample * stride) < cool) return true;
    }
    return false;
}

// Tries every two hot samples of one column as a triplet's ends. `window` is the window in the work-group's
// first column, and `sums` has the window's sum in each of the work-group's columns.
INLINE void mark_triplets(__local HotList *list, __global const float *window, const Windows windows,
                          __local const float *sums, const float hot_power) {
    const uint count = min(list->count, (uint)HOT_CAPACITY), stride = windows.fft_length;
    for (uint both = THREAD; count >= 3 && both < count * count; both += THREADS) {
        const uint one = list->entries[both / count], other = list->entries[both % count];
        const uint column = one % GROUP_COLUMNS, first = one / GROUP_COLUMNS, last = other / GROUP_COLUMNS;
        if (first >= last || other % GROUP_COLUMNS != column) continue;
        const float mean = sums[column] / windows.length;
        const Estimate level = estimate(hot_power * mean, tolerance_of(mean, windows.typical_power));
        const uint middle = (first + last) / 2;
        __global const float *own = POWERS_FROM(window, column);
        if (fmax(POWER_AT(own, middle * stride), POWER_AT(own, (first + last + 1) / 2 * stride)) >= lower(level)
            && may_cool_between(own, stride, first, middle, upper(level))
            && may_cool_between(own, stride, middle, last, upper(level))) {
            mark(list, column);
        }
    }
}
