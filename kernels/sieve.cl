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
// A work-group is one bundle of columns at several periods. A work-item is one vector at one period.
//
// Constants: Vector, of WORDS words; LOCAL_VECTORS, or 0 if the bundle stays in global memory;
// DEEP_HALVINGS, the most that there can be after the third.

#if LOCAL_VECTORS
#define SAMPLES __local
#else
#define SAMPLES __global
#endif

typedef struct {
    uint of[3][MAX_FOLDS];  // [slices - 3][halving]
} Biases;

typedef struct {
    uint slice_count;
    SAMPLES const Vector *slices[5];
    uint steps[4], biases[4];  // by halving; a step leads from the first half to the second
    Vector over;
} Walk;

INLINE Vector checked(Walk *walk, const Vector sum, const uint bias) {
    walk->over |= sum + bias;
    return sum;
}

INLINE Vector first_fold(const Walk *walk, const uint at) {
    Vector sum = walk->slices[0][at] + walk->slices[1][at] + walk->slices[2][at];
    if (walk->slice_count > 3) sum += walk->slices[3][at];
    if (walk->slice_count > 4) sum += walk->slices[4][at];
    return sum;
}

INLINE Vector halved_once(Walk *walk, const uint at) {
    return checked(walk, first_fold(walk, at) + first_fold(walk, at + walk->steps[1]), walk->biases[1]);
}

INLINE Vector halved_twice(Walk *walk, const uint at) {
    return checked(walk, halved_once(walk, at) + halved_once(walk, at + walk->steps[2]), walk->biases[2]);
}

INLINE Vector halved_thrice(Walk *walk, const uint at) {
    return checked(walk, halved_twice(walk, at) + halved_twice(walk, at + walk->steps[3]), walk->biases[3]);
}

// Checks one element of a fold that was halved three times or more, and everything beneath it. The
// leaves are counted in binary: each carry joins two finished halves.
INLINE void climb(Walk *walk, uint at, const uint halvings, const uint length, const uint row, const Biases biases) {
    Vector first_halves[DEEP_HALVINGS + 1];
    for (uint leaf = 0; leaf < 1u << (halvings - 3); leaf++) {
        Vector sum = halved_thrice(walk, at);
#pragma unroll
        for (uint deep = 0; deep < DEEP_HALVINGS; deep++) {
            const uint step = ((length >> (3 + deep)) + 1) / 2 * row;
            const bool is_first_half = (leaf >> deep & 1) == 0;
            first_halves[deep] = is_first_half ? sum : first_halves[deep];
            if (is_first_half) {
                at += step;
                break;
            }
            at -= step;
            sum = (sum + first_halves[deep] + 0x00010001u) >> 1 & 0x7fff7fffu;
            checked(walk, sum, biases.of[walk->slice_count - 3][4 + deep]);
        }
    }
}

// The top bit of each column is set if some fold at this period reaches its limit. `row` is the
// number of vectors in the bundle.
INLINE Vector sift(SAMPLES const Vector *samples, const uint row, const Period period, const uint halvings,
                   const Biases biases) {
    const uint length = fold_length(period);
    Walk walk;
    walk.slice_count = period.slices;
    walk.over = 0;
#pragma unroll
    for (uint slice = 0; slice < 5; slice++) walk.slices[slice] = samples + slice_offset(period, slice) * row;
#pragma unroll
    for (uint halving = 0; halving < 4; halving++) {
        walk.steps[halving] = ((2 * length >> halving) + 1) / 2 * row;
        walk.biases[halving] = biases.of[period.slices - 3][halving];
    }
    // The roots are the last halving's elements, and the middle one that each odd fold leaves behind.
    for (uint halving = 0; halving <= halvings; halving++) {
        const uint count = length >> halving;
        const uint first = halving == halvings ? 0 : count / 2;
        for (uint root = first; root < count - first; root++) {
            if (halving == 0) checked(&walk, first_fold(&walk, root * row), walk.biases[0]);
            else if (halving == 1) halved_once(&walk, root * row);
            else if (halving == 2) halved_twice(&walk, root * row);
            else climb(&walk, root * row, halving, length, row, biases);
        }
    }
    return walk.over & 0x80008000u;
}

KERNEL sieve(const Windows windows, const Periods periods, const Biases biases, const uint row,
             const uint groups_per_bundle, __global const Vector *rounded, __global Survivor *survivors,
             volatile __global Tally *tally) {
    const uint bundle = GROUP / groups_per_bundle, bundle_columns = 2 * WORDS * row;
    const uint task = GROUP % groups_per_bundle * THREADS + THREAD;
    const uint place = task / row, vector = task & (row - 1);
    rounded += (JOB * windows.count * (windows.fft_length / bundle_columns) + bundle) * windows.length * row;
#if LOCAL_VECTORS
    __local Vector samples[LOCAL_VECTORS];
    for (uint at = THREAD; at < windows.length * row; at += THREADS) samples[at] = rounded[at];
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    __global const Vector *samples = rounded;
#endif
    if (place >= periods.counts[0] + periods.counts[1] + periods.counts[2]) return;

    // Spelling the slices out gives each case its own straight code.
    const Period period = period_at(periods, place);
    union { Vector whole; uint words[WORDS]; } over;
    if (period.slices == 3) over.whole = sift(samples + vector, row, (Period){3, period.span}, periods.halvings, biases);
    else if (period.slices == 4) over.whole = sift(samples + vector, row, (Period){4, period.span}, periods.halvings, biases);
    else over.whole = sift(samples + vector, row, (Period){5, period.span}, periods.halvings, biases);

    uint columns = 0;
#pragma unroll
    for (uint word = 0; word < WORDS; word++) {
        columns |= (over.words[word] >> 15 & 1 | over.words[word] >> 30) << 2 * word;
    }
    for (uint at = bundle * bundle_columns + 2 * WORDS * vector; columns != 0; at++, columns >>= 1) {
        if ((columns & 1) == 0) continue;
        const uint index = atomic_inc(&tally->survivors);
        const Survivor survivor = {JOB, at / windows.fft_length, at % windows.fft_length, place};
        if (index < tally->capacity) survivors[index] = survivor;
    }
}
