// Rules out nearly every period of the pulse search, in 16-bit integers that were rounded up.
// src/backend/sieve.rs says why that loses nothing. This shares the work out, and sift.cl does it.
//
// In:  rounded[job][window][bundle][place][word] from scan.cl, with two columns in each word.
// Out: survivors.
// A work-group is one bundle, at a share of the fold lengths. A work-item is one word at some of those.
//
// Constants: LOCAL_WORDS, or 0 if the bundle is one word wide and stays in global memory;
// MOST_HALVINGS that a window in such a bundle can have; BANKS, OVERRUN.

#if LOCAL_WORDS
#define SAMPLES __local
#else
#define SAMPLES __global
#endif

typedef struct {
    uint row;     // the words side by side in a bundle
    uint stride;  // from one word's samples to the next one's, in local memory
    uint groups;  // that share a bundle
} Layout;

typedef struct {
    uint of[3][MAX_FOLDS];  // [slices - 3][halving]
} Biases;

// The search of one word at one fold length.
typedef struct {
    SAMPLES const uint *samples;
    uint length, halvings;
    const Biases *biases;
    __local const Biases *late_biases;
    uint over[4];  // for each period, the top bit of a column in which a sum has reached its limit
} Walk;

INLINE void sift_3(Walk *walk);
INLINE void sift_4(Walk *walk);
INLINE void sift_5(Walk *walk);

// A work-item's turns at the fold lengths, which are numbered on through 3, 4 and 5 slices.
typedef struct {
    uint next, step;
    uint abreast;     // this many neighbouring lengths run in step, so they are given the same slices
    Survivor origin;  // the first of its columns, at the first period with these slices
} Turns;

#define LOADS_AT_ONCE 16

// Gives each word's samples a stretch of local memory, so that a run of them lies at fixed offsets.
INLINE void load_bundle(__local uint *samples, __global const uint *rounded, const uint length, const uint row) {
    const uint step = THREADS / row;
    for (uint first = THREAD / row; first < length + OVERRUN; first += LOADS_AT_ONCE * step) {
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

// `place` is that of the fold length's shortest period. Only places under `count` are searched.
INLINE void post_survivors(const uint *over, const uint place, const uint count, const Survivor origin,
                           __global Survivor *survivors, volatile __global Tally *tally) {
    uint bits = 0;
    UNROLLED for (uint period = 0; period < 4; period++) bits |= (over[period] & 0x80008000u) >> (15 - period);
    for (; bits != 0; bits &= bits - 1) {
        const uint own = place - lowest_bit(bits) % 16, column = origin.column + lowest_bit(bits) / 16;
        if (own >= count) continue;
        const Survivor survivor = {origin.job, origin.window, column, origin.period + own};
        const uint index = atomic_inc(&tally->survivors);
        if (index < tally->capacity) survivors[index] = survivor;
    }
}

// All of a work-item's fold lengths with this many slices, from the longest down.
#define TAKE_TURNS(slices) { \
    const uint spans = periods.counts[slices - 3], longest_span = periods.longest_spans[slices - 3]; \
    const uint longest = longest_span / (slices - 1), shortest = (longest_span + 1 - spans) / (slices - 1); \
    const uint count = longest + 1 - shortest, padded_count = (count + turns.abreast - 1) & -turns.abreast; \
    for (; turns.next < padded_count; turns.next += turns.step) { \
        Walk walk = {samples, longest - turns.next, max(periods.halvings, 1u), &biases, &late_biases}; \
        if (turns.next < count) sift_##slices(&walk); \
        const uint place = longest_span - walk.length * (slices - 1); \
        post_survivors(walk.over, place, spans, turns.origin, survivors, tally); \
    } \
    turns.next -= padded_count, turns.origin.period += spans; \
}

KERNEL sieve(SLICE,
             const Windows windows, const Periods periods, const Biases biases, const Layout layout,
             __global const uint *rounded, __global Survivor *survivors, volatile __global Tally *tally) {
    // An argument that is indexed at run time would be copied for every work-item.
    __local Biases late_biases;
    if (THREAD == 0) UNROLLED for (uint halving = 4; halving <= MOST_HALVINGS; halving++) {
        UNROLLED for (uint at = 0; at < 3; at++) late_biases.of[at][halving] = biases.of[at][halving];
    }
    const uint row = known_power_of_two(layout.row), bundle = GROUP / layout.groups, word = THREAD % row;
    rounded += (JOB * windows.count * (windows.fft_length / 2) + bundle * row) * windows.length;
#if LOCAL_WORDS
    __local uint bundle_samples[LOCAL_WORDS];
    __local uint *samples = bundle_samples + word * layout.stride;
    load_bundle(samples, rounded + THREAD, windows.length, row);
#else
    __global const uint *samples = rounded;
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint column = 2 * (bundle * row + word), columns = known_power_of_two(windows.fft_length);
    Turns turns = {(GROUP % layout.groups * THREADS + THREAD) / row, layout.groups * THREADS / row, BANKS / row,
                   {JOB, column / columns, column % columns, 0}};
    TAKE_TURNS(3)
    TAKE_TURNS(4)
    TAKE_TURNS(5)
}
