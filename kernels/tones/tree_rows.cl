// The rows of the tree in src/tones/stack/tree.rs. Each says where its terms start in the layer below.

typedef struct {
    uint slots;
    uint count;
    uint terms[RADIX];
} TreeRow;

// `below` may be in any memory. The terms that a row does not have are 0.
#define LOAD_TERMS(own, row, below) \
    Word own[RADIX]; \
    UNROLLED for (uint term = 0; term < RADIX; term++) own[term] = term < row.count ? (below)[row.terms[term]] : 0

INLINE Word sum_of_first(const Word *terms, const uint count) {
    Word sum = 0;
    UNROLLED for (uint term = 0; term < RADIX; term++) if (term < count) sum += terms[term];
    return sum;
}

// One word of a row, from `below` on.
INLINE Word sum_of_terms(__global const TreeRow *row, __global const Word *below, const uint shift) {
    // Two wide loads take the place of eight narrow ones.
    const union { uint8 all; TreeRow row; } own = {*(__global const uint8 *)row};
    LOAD_TERMS(terms, own.row, below);
    return shifted_down(sum_of_first(terms, RADIX), shift);
}
