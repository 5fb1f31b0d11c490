// Finding out whether a window may hold a triplet, from a list of its hot samples.
//
// A sample may be hot from `levels.x` up, and may be cool below `levels.y`.

// A list entry holds a sample's place in the window, and which of the group's columns it is in.
#define HOT_CAPACITY 1024
#define HOT_ENTRY(place, column) ((place) * THREADS + (column))

INLINE bool may_cool_between(__global const float *window, const uint stride, const uint from, const uint to,
                             const float2 levels) {
    for (uint place = from + 1; place < to; place++) {
        if (window[place * stride] < levels.y) return true;
    }
    return false;
}

INLINE bool may_be_triplet(__global const float *window, const uint stride, const uint first, const uint last,
                           const float2 levels) {
    const uint middle = (first + last) / 2;
    return fmax(window[middle * stride], window[(first + last + 1) / 2 * stride]) >= levels.x
        && may_cool_between(window, stride, first, middle, levels)
        && may_cool_between(window, stride, middle, last, levels);
}

// Tries every two entries of one column as a triplet's ends. `windows` is the group's first column.
INLINE void mark_triplets(__global const float *windows, const uint stride, __local const uint *hot,
                          const uint count, __local const float2 *levels, __local uint *marked) {
    for (uint both = THREAD; both < count * count; both += THREADS) {
        const uint first = hot[both / count], last = hot[both % count], column = first % THREADS;
        if (first < last && last % THREADS == column
            && may_be_triplet(windows + column, stride, first / THREADS, last / THREADS, levels[column])) {
            marked[column] = 1;
        }
    }
}
