// The rows of the tree in src/tones/stack/tree.rs. Each says where its terms start in the layer below.
//
// Constants: FEWEST_TERMS and MOST_TERMS of the rows that `make_words` is given; RUN, the words that it makes at once.

typedef struct {
    uint slots;
    uint count;
    uint terms[RADIX];
} TreeRow;

// Two wide loads take the place of eight narrow ones.
INLINE TreeRow load_row(__global const TreeRow *row) {
    const union { uint8 all; TreeRow row; } own = {*(__global const uint8 *)row};
    return own.row;
}

// Makes RUN words of a row, which are `step` apart from `below` on. With a constant step, they share their terms' addresses.
INLINE void make_words(Word *words, const TreeRow row, __global const Word *below, const uint step, const uint shift) {
    UNROLLED for (uint at = 0; at < RUN; at++) words[at] = 0;
    UNROLLED for (uint term = 0; term < MOST_TERMS; term++) {
        __global const Word *own = below + row.terms[term];
        if (term < FEWEST_TERMS || term < row.count) UNROLLED for (uint at = 0; at < RUN; at++) words[at] += own[at * step];
    }
    if (shift > 0) UNROLLED for (uint at = 0; at < RUN; at++) words[at] = shifted_down(words[at], shift);
}
