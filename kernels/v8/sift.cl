// The folds of sieve.cl: sifts two columns at all the periods that share one fold length. The host repeats
// this file for each number of slices and length of run that sieve.cl asks for, and writes those numbers into the code
// and the functions' names.
//
// The columns share each 32-bit word. No sum passes 15 bits before it has passed its limit, so plain
// additions keep them apart, and adding a bias sets a column's top bit just when it reaches the limit.
//
// No fold is stored. An element of a halving is the sum of two elements of the fold before it, so a
// work-item walks that tree depth first, checking each sum on the way up.
//
// Loads are what folding costs. With s slices, s - 1 periods share a fold length, and their slices start
// within three samples of each other. So each node of the tree is a run of neighbouring elements at all
// those periods, sums[period][element], which takes one load of each sample.
//
// The runs reach past the end of a fold. What they add up there belongs to no fold, and at worst lets a
// period survive. In return they cover the middle elements that odd folds leave behind.

#define SUMS ((SLICES - 1) * RUN)
#define EACH_SUM(at) UNROLLED for (uint at = 0; at < SUMS; at++)
#define BIAS(halving) search->biases->of[BIAS_AT(SLICES, halving)]
// The distance from an element in the first half of a halving's input to its partner in the second.
#define STEP(halving) (((search->length >> ((halving) - 1)) + 1) / 2)

// The sums of the first two halvings carry their bias, as adding three numbers costs no more than two.
INLINE void halved_once_SLICES_by_RUN(FoldSearch *search, uint *sums, SAMPLES const uint *samples) {
    EACH_SUM(at) sums[at] = 0;
    UNROLLED for (uint slice = 0; slice < SLICES; slice++, samples += search->length) {
        SAMPLES const uint *partners = samples + STEP(1);
        uint both_halves[RUN + SLICES - 2];
        UNROLLED for (uint at = 0; at < RUN + SLICES - 2; at++) {
            both_halves[at] = samples[at] + partners[at] + (slice == 0 ? BIAS(1) : 0);
        }
        EACH_SUM(at) sums[at] += both_halves[at % RUN + SLICE_OFFSET(SLICES, at / RUN, slice)];
    }
    EACH_SUM(at) search->reached[at / RUN] |= sums[at];
}

INLINE void halved_twice_SLICES_by_RUN(FoldSearch *search, uint *sums, SAMPLES const uint *samples) {
    halved_once_SLICES_by_RUN(search, sums, samples);
    if (search->halvings < 2) return;
    uint partners[SUMS];
    halved_once_SLICES_by_RUN(search, partners, samples + STEP(2));
    EACH_SUM(at) search->reached[at / RUN] |= sums[at] += partners[at] + (BIAS(2) - 2 * BIAS(1));
}

INLINE void halved_thrice_SLICES_by_RUN(FoldSearch *search, uint *sums, SAMPLES const uint *samples) {
    EACH_SUM(at) sums[at] = -2 * BIAS(2);
#pragma unroll 1
    for (uint left = search->halvings < 3 ? 1 : 2; left > 0; left--, samples += STEP(3)) {
        uint inner[SUMS];
        halved_twice_SLICES_by_RUN(search, inner, samples);
        EACH_SUM(at) sums[at] += inner[at];
    }
    if (search->halvings >= 3) EACH_SUM(at) search->reached[at / RUN] |= sums[at] + BIAS(3);
}

// From the fourth on, a halving takes the mean of two runs. The first of them is kept in `waiting` until the
// second is ready, and the bits of `count` say which halvings have a run waiting.
INLINE void walk_tree_SLICES_by_RUN(FoldSearch *search, SAMPLES const uint *samples) {
    uint waiting[MOST_HALVINGS - 3][SUMS] __attribute__((aligned(16)));
    for (uint count = 0;; count++) {
        uint sums[SUMS], halving = 4;
        halved_thrice_SLICES_by_RUN(search, sums, samples);
        for (; count >> (halving - 4) & 1; samples -= STEP(halving), halving++) {
            const uint bias = search->late_biases->of[BIAS_AT(SLICES, halving)];
            EACH_SUM(at) {
                sums[at] = (sums[at] + waiting[halving - 4][at] + 0x00010001u) >> 1 & 0x7fff7fffu;
                search->reached[at / RUN] |= sums[at] + bias;
            }
        }
        if (halving > search->halvings) return;
        EACH_SUM(at) waiting[halving - 4][at] = sums[at];
        samples += STEP(halving);
    }
}

INLINE void sift_SLICES_by_RUN(FoldSearch *search) {
#pragma unroll 1
    for (uint first = 0; first << search->halvings < search->length; first += RUN) {
        walk_tree_SLICES_by_RUN(search, search->samples + first);
    }
}

#undef SUMS
#undef BIAS
