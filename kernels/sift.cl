// Sifts two columns at all the periods that share one fold length. The host repeats this file for each
// number of slices, which it writes into the names too.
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

// Just long enough for the last halving of a window whose length is a power of two.
#define RUN (SLICES == 3 ? 6 : 4)
#define SUMS ((SLICES - 1) * RUN)
#define EACH_SUM(at) UNROLLED for (uint at = 0; at < SUMS; at++)
#define BIAS(halving) walk->biases->of[SLICES - 3][halving]
// From an element in the first half of a halving's input to its partner in the second.
#define STEP(halving) (((walk->length >> ((halving) - 1)) + 1) / 2)

// The sums of the first two halvings carry their bias, as adding three numbers costs no more than two.
INLINE void halved_once_SLICES(Walk *walk, uint *sums, SAMPLES const uint *samples) {
    EACH_SUM(at) sums[at] = 0;
    UNROLLED for (uint slice = 0; slice < SLICES; slice++, samples += walk->length) {
        SAMPLES const uint *partners = samples + STEP(1);
        uint pairs[RUN + SLICES - 2];
        UNROLLED for (uint at = 0; at < RUN + SLICES - 2; at++) {
            pairs[at] = samples[at] + partners[at] + (slice == 0 ? BIAS(1) : 0);
        }
        EACH_SUM(at) sums[at] += pairs[at % RUN + SLICE_OFFSET(SLICES, at / RUN, slice)];
    }
    EACH_SUM(at) walk->over[at / RUN] |= sums[at];
}

INLINE void halved_twice_SLICES(Walk *walk, uint *sums, SAMPLES const uint *samples) {
    halved_once_SLICES(walk, sums, samples);
    if (walk->halvings < 2) return;
    uint partners[SUMS];
    halved_once_SLICES(walk, partners, samples + STEP(2));
    EACH_SUM(at) walk->over[at / RUN] |= sums[at] += partners[at] + (BIAS(2) - 2 * BIAS(1));
}

INLINE void halved_thrice_SLICES(Walk *walk, uint *sums, SAMPLES const uint *samples) {
    EACH_SUM(at) sums[at] = -2 * BIAS(2);
#pragma unroll 1
    for (uint left = walk->halvings < 3 ? 1 : 2; left > 0; left--, samples += STEP(3)) {
        uint inner[SUMS];
        halved_twice_SLICES(walk, inner, samples);
        EACH_SUM(at) sums[at] += inner[at];
    }
    if (walk->halvings >= 3) EACH_SUM(at) walk->over[at / RUN] |= sums[at] + BIAS(3);
}

// The later halvings take means. Runs wait for their partners as the digits of a binary counter do.
INLINE void walk_tree_SLICES(Walk *walk, SAMPLES const uint *samples) {
    uint waiting[MOST_HALVINGS - 3][SUMS] __attribute__((aligned(16)));
    for (uint count = 0;; count++) {
        uint sums[SUMS], halving = 4;
        halved_thrice_SLICES(walk, sums, samples);
        for (; count >> (halving - 4) & 1; samples -= STEP(halving), halving++) {
            const uint bias = walk->late_biases->of[SLICES - 3][halving];
            EACH_SUM(at) {
                sums[at] = (sums[at] + waiting[halving - 4][at] + 0x00010001u) >> 1 & 0x7fff7fffu;
                walk->over[at / RUN] |= sums[at] + bias;
            }
        }
        if (halving > walk->halvings) return;
        EACH_SUM(at) waiting[halving - 4][at] = sums[at];
        samples += STEP(halving);
    }
}

INLINE void sift_SLICES(Walk *walk) {
#pragma unroll 1
    for (uint first = 0; first << walk->halvings < walk->length; first += RUN) {
        walk_tree_SLICES(walk, walk->samples + first);
    }
}

#undef RUN
#undef SUMS
#undef BIAS
