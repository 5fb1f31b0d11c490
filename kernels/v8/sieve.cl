// Rules out nearly every period of the pulse search, by folding 16-bit integers that were rounded up.
// src/v8/screen/sieve.rs says why that loses nothing. This file shares the work out, and sift.cl folds.
//
// A word is 32 bits that hold the samples of two columns. A bundle is one window of several neighbouring words.
//
// In:  rounded[job][window][bundle][sample][word] from scan.cl.
// Out: survivors, the periods that could not be ruled out.
// A work-group handles one bundle at some of the fold lengths, and a work-item one word at some of those.
//
// Constants: LOCAL_WORDS, the room for a bundle in local memory, or 0 if the bundle is one word wide and stays
// in global memory; MOST_HALVINGS that a window in such a bundle can have; BANKS of local memory; OVERRUN,
// how many samples past a window's end may be read.

#if LOCAL_WORDS
#define SAMPLES __local
#else
#define SAMPLES __global
#endif

typedef struct {
    uint width;   // the words side by side in a bundle
    uint stride;  // from one word's samples to the next one's, in local memory
    uint groups;  // the work-groups that share a bundle
} SieveLayout;

// Added to a word of sums, a bias sets a column's top bit just when its sum has reached the sieve's limit.
typedef struct {
    uint of[3 * MAX_FOLDS];
} SieveBiases;

#define BIAS_AT(slices, halving) (((slices) - 3) * MAX_FOLDS + (halving))

// The search of one word at one fold length.
typedef struct {
    SAMPLES const uint *samples;
    uint length, halvings;
    const SieveBiases *biases;
    __local const SieveBiases *late_biases;  // a copy of those from the fourth halving on
    uint reached[4];  // for each period, the top bit of a column in which a sum has reached its limit
} FoldSearch;

INLINE void sift_3_by_5(FoldSearch *search);
INLINE void sift_3_by_6(FoldSearch *search);
INLINE void sift_4_by_4(FoldSearch *search);
INLINE void sift_5_by_3(FoldSearch *search);
INLINE void sift_5_by_4(FoldSearch *search);

// The last halving is covered by runs of elements. One of the longer kind is enough if the window's length is a power
// of two. Runs that are one element shorter waste less, unless it takes more of them.
INLINE bool prefers_shorter_runs(const FoldSearch *search, const uint run) {
    const uint elements = ((search->length - 1) >> search->halvings) + 1;
    return elements <= (elements + run - 1) / run * (run - 1);
}

INLINE void sift_3(FoldSearch *search) {
    if (prefers_shorter_runs(search, 6)) sift_3_by_5(search);
    else sift_3_by_6(search);
}

INLINE void sift_4(FoldSearch *search) { sift_4_by_4(search); }

INLINE void sift_5(FoldSearch *search) {
    if (prefers_shorter_runs(search, 4)) sift_5_by_3(search);
    else sift_5_by_4(search);
}

// Steps through a work-item's fold lengths, which are numbered on through 3, 4 and 5 slices.
typedef struct {
    uint next, step;
    uint lockstep;    // this many neighbouring lengths run in lockstep, so they get the same number of slices
    Survivor origin;  // the word's first column, at the first period with this number of slices
} LengthCursor;

#define LOADS_AT_ONCE 16

// Gives each word's samples a stretch of local memory, so that a run of them lies at fixed offsets.
INLINE void load_bundle(__local uint *samples, __global const uint *rounded, const uint length, const uint width) {
    const uint step = THREADS / width;
    for (uint first = THREAD / width; first < length + OVERRUN; first += LOADS_AT_ONCE * step) {
        uint words[LOADS_AT_ONCE];
        UNROLLED for (uint at = 0; at < LOADS_AT_ONCE; at++) {
            words[at] = first + at * step < length ? rounded[at * THREADS] : 0;
        }
        UNROLLED for (uint at = 0; at < LOADS_AT_ONCE; at++) {
            if (first + at * step < length + OVERRUN) samples[first + at * step] = words[at];
        }
        rounded += LOADS_AT_ONCE * THREADS;
    }
}

// Lists the periods of one fold length at which a sum has reached its limit. Among the periods with this
// number of slices, `shortest_period` is the index of the fold length's shortest, and only indices under
// `count` are searched.
INLINE void list_survivors(const uint *reached, const uint shortest_period, const uint count, const Survivor origin,
                           __global Survivor *survivors, volatile __global ListCounts *counts) {
    uint bits = 0;
    UNROLLED for (uint period = 0; period < 4; period++) bits |= (reached[period] & 0x80008000u) >> (15 - period);
    for (; bits != 0; bits &= bits - 1) {
        const uint own = shortest_period - lowest_bit(bits) % 16, column = origin.column + lowest_bit(bits) / 16;
        if (own >= count) continue;
        const Survivor survivor = {origin.job, origin.window, column, origin.period + own};
        const uint index = atomic_inc(&counts->survivors);
        if (index < counts->capacity) survivors[index] = survivor;
    }
}

// Sifts all of a work-item's fold lengths with this many slices, from the longest down.
#define SIFT_LENGTHS(slices) { \
    const uint spans = periods.counts[slices - 3], longest_span = periods.longest_spans[slices - 3]; \
    const uint longest = longest_span / (slices - 1), shortest = (longest_span + 1 - spans) / (slices - 1); \
    const uint count = longest + 1 - shortest, padded_count = (count + cursor.lockstep - 1) & -cursor.lockstep; \
    for (; cursor.next < padded_count; cursor.next += cursor.step) { \
        FoldSearch search = {samples, longest - cursor.next, max(periods.halvings, 1u), &biases, &late_biases}; \
        if (cursor.next < count) sift_##slices(&search); \
        const uint shortest_period = longest_span - search.length * (slices - 1); \
        list_survivors(search.reached, shortest_period, spans, cursor.origin, survivors, counts); \
    } \
    cursor.next -= padded_count, cursor.origin.period += spans; \
}

KERNEL sieve(const uint2 grid_offset,
             const Windows windows, const Periods periods, const SieveBiases biases, const SieveLayout layout,
             __global const uint *rounded, __global Survivor *survivors, volatile __global ListCounts *counts) {
    // The later biases are indexed at run time. As an argument they would then be copied for every work-item.
    __local SieveBiases late_biases;
    if (THREAD == 0) UNROLLED for (uint halving = 4; halving <= MOST_HALVINGS; halving++) {
        UNROLLED for (uint slices = 3; slices <= 5; slices++) {
            late_biases.of[BIAS_AT(slices, halving)] = biases.of[BIAS_AT(slices, halving)];
        }
    }
    const uint width = known_power_of_two(layout.width), bundle = GROUP / layout.groups, word = THREAD % width;
    rounded += (JOB * windows.count * (windows.fft_length / 2) + bundle * width) * windows.length;
#if LOCAL_WORDS
    __local uint bundle_samples[LOCAL_WORDS];
    __local uint *samples = bundle_samples + word * layout.stride;
    load_bundle(samples, rounded + THREAD, windows.length, width);
#else
    __global const uint *samples = rounded;
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint column = 2 * (bundle * width + word), columns = known_power_of_two(windows.fft_length);
    LengthCursor cursor = {
        .next = (GROUP % layout.groups * THREADS + THREAD) / width,
        .step = layout.groups * THREADS / width,
        .lockstep = BANKS / width,
        .origin = {.job = JOB, .window = column / columns, .column = column % columns},
    };
    SIFT_LENGTHS(3)
    SIFT_LENGTHS(4)
    SIFT_LENGTHS(5)
    check_loops(counts);
}
