// On a device, a map's cells are packed into *words* of eight, so that every load is wide and aligned.
//
// A width's circle of cells is cut into eight *segments* of equal length. Word i holds cell i of each segment,
// one in each of its 16-bit *lanes*. Shifting by a cell is then shifting by a word, and a sum of words is the
// sums of their lanes, as long as none of those overflows. Past a segment's end, a lane goes on into the next.

typedef uint4 Word;

#define SEGMENTS 8
#define IN_EACH_LANE(value) ((value) * 0x10001u)

// Lane k of the result is lane (k + count) % SEGMENTS.
INLINE Word rotated(Word word, const uint count) {
    if (count & 4) word = word.zwxy;
    if (count & 2) word = word.yzwx;
    return count & 1 ? word >> 16 | word.yzwx << 16 : word;
}

INLINE Word shifted_down(const Word word, const uint bits) { return word >> bits & IN_EACH_LANE(0xffffu >> bits); }
