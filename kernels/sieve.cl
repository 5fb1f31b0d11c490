// Rules out nearly every period of the pulse search, in 16-bit integers that were rounded up.
// src/backend/sieve.rs says why that loses nothing.
//
// Two columns share each 32-bit word. No sum passes 15 bits before it has passed its limit, so plain
// additions keep them apart, and adding a bias sets a column's top bit just when it reaches the limit.
//
// No fold is stored. An element of a halving is the sum of two elements of the fold before it, so a
// work-item walks that tree depth first, checking each sum on the way up.
//
// In:  rounded[job][window][bundle][place][vector] from scan.cl.
// Out: survivors.
// A work-group is one bundle of columns at several periods. A work-item is one vector at some of them.
//
// Constants: Vector, of WORDS words; LOCAL_VECTORS, or 0 if the bundle stays in global memory;
// DEEPEST, the function for the most halvings that such a bundle can have.

#if LOCAL_VECTORS
#define SAMPLES __local
#else
#define SAMPLES __global
#endif

typedef struct {
    uint of[3][MAX_FOLDS];  // [slices - 3][halving]
} Biases;

typedef struct {
    uint slice_count, length;  // of the first fold
    uint row;                  // the vectors in the bundle
    SAMPLES const Vector *slices[5];
    const uint *biases;
    Vector over;
} Walk;

// From an element in the first half of a halving's input to its partner in the second.
INLINE uint step_of(const Walk *walk, const uint halving) {
    return ((walk->length >> (halving - 1)) + 1) / 2 * walk->row;
}

INLINE Vector checked(Walk *walk, const Vector sum, const uint halving) {
    walk->over |= sum + walk->biases[halving];
    return sum;
}

INLINE Vector first_fold(const Walk *walk, const uint at) {
    Vector sum = walk->slices[0][at] + walk->slices[1][at] + walk->slices[2][at];
    if (walk->slice_count > 3) sum += walk->slices[3][at];
    if (walk->slice_count > 4) sum += walk->slices[4][at];
    return sum;
}

// OpenCL has no recursion, so each depth of the tree gets a function of its own. The first three are
// straight code.
#define SUMMED(halving, name, inner) \
    INLINE Vector name(Walk *walk, const uint at) { \
        return checked(walk, inner(walk, at) + inner(walk, at + step_of(walk, halving)), halving); \
    }
SUMMED(1, halved_once, first_fold)
SUMMED(2, halved_twice, halved_once)
SUMMED(3, halved_thrice, halved_twice)

// The rest are loops. Above the `top` of the tree, they only pass their input on.
INLINE Vector halved_3(Walk *walk, const uint at, const uint top) { return halved_thrice(walk, at); }
#define AVERAGED(halving, below) \
    INLINE Vector halved_##halving(Walk *walk, uint at, const uint top) { \
        Vector sum = 0; \
        _Pragma("unroll 1") for (uint left = halving > top ? 1 : 2; left > 0; left--) { \
            sum += halved_##below(walk, at, top); \
            at += step_of(walk, halving); \
        } \
        return halving > top ? sum : checked(walk, (sum + 0x00010001u) >> 1 & 0x7fff7fffu, halving); \
    }
AVERAGED(4, 3) AVERAGED(5, 4) AVERAGED(6, 5) AVERAGED(7, 6) AVERAGED(8, 7) AVERAGED(9, 8) AVERAGED(10, 9)
AVERAGED(11, 10) AVERAGED(12, 11) AVERAGED(13, 12) AVERAGED(14, 13) AVERAGED(15, 14) AVERAGED(16, 15)
AVERAGED(17, 16)

// The roots of the tree are the last halving's elements, and the middle one that each odd fold leaves
// behind.
#define EACH_ROOT(at, halving) \
    for (uint count = halving > halvings ? 0 : walk.length >> halving, first = halving == halvings ? 0 : count / 2, \
              at = first * row; at < (count - first) * row; at += row)

// The top bit of each column is set if some fold at this period reaches its limit.
INLINE Vector sift(SAMPLES const Vector *samples, const uint row, const Period period, const uint halvings,
                   const Biases *biases) {
    Walk walk = {period.slices, fold_length(period), row};
    walk.biases = biases->of[period.slices - 3];
#pragma unroll
    for (uint part = 0; part < 5; part++) walk.slices[part] = samples + slice_offset(period, part) * row;
    _Pragma("unroll 1") EACH_ROOT(at, 0) checked(&walk, first_fold(&walk, at), 0);
    _Pragma("unroll 1") EACH_ROOT(at, 1) halved_once(&walk, at);
    _Pragma("unroll 1") EACH_ROOT(at, 2) halved_twice(&walk, at);
    for (uint top = 3; top <= halvings; top++) {
        _Pragma("unroll 1") EACH_ROOT(at, top) DEEPEST(&walk, at, top);
    }
    return walk.over & 0x80008000u;
}

// A bit for each of a vector's columns in which this period survives.
INLINE uint surviving(SAMPLES const Vector *samples, const uint row, const Period period, const uint halvings,
                      const Biases *biases) {
    // Spelling the slices out gives each case its own straight code.
    union { Vector whole; uint words[WORDS]; } over;
    if (period.slices == 3) over.whole = sift(samples, row, (Period){3, period.span}, halvings, biases);
    else if (period.slices == 4) over.whole = sift(samples, row, (Period){4, period.span}, halvings, biases);
    else over.whole = sift(samples, row, (Period){5, period.span}, halvings, biases);
    uint columns = 0;
#pragma unroll
    for (uint word = 0; word < WORDS; word++) {
        columns |= (over.words[word] >> 15 & 1 | over.words[word] >> 30) << 2 * word;
    }
    return columns;
}

KERNEL sieve(SLICE,
             const Windows windows, const Periods periods, const Biases biases, const uint row,
             const uint groups_per_bundle, __global const Vector *rounded, __global Survivor *survivors,
             volatile __global Tally *tally) {
    const uint bundle = GROUP / groups_per_bundle, bundle_columns = 2 * WORDS * row;
    const uint vector = THREAD & (row - 1), period_count = periods.counts[0] + periods.counts[1] + periods.counts[2];
    rounded += (JOB * windows.count * (windows.fft_length / bundle_columns) + bundle) * windows.length * row;
#if LOCAL_VECTORS
    __local Vector samples[LOCAL_VECTORS];
#pragma unroll 4
    for (uint at = THREAD; at < windows.length * row; at += THREADS) samples[at] = rounded[at];
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    __global const Vector *samples = rounded;
#endif

    const uint periods_at_once = THREADS / row;
    for (uint place = GROUP % groups_per_bundle * periods_at_once + THREAD / row; place < period_count;
         place += groups_per_bundle * periods_at_once) {
        uint columns = surviving(samples + vector, row, period_at(periods, place), periods.halvings, &biases);
        for (uint at = bundle * bundle_columns + 2 * WORDS * vector; columns != 0; at++, columns >>= 1) {
            if ((columns & 1) == 0) continue;
            const uint index = atomic_inc(&tally->survivors);
            const Survivor survivor = {JOB, at / windows.fft_length, at % windows.fft_length, place};
            if (index < tally->capacity) survivors[index] = survivor;
        }
    }
}
