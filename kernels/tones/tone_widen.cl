// Makes one width of a map from the one before it. A wide cell is made of two narrow ones a whole line apart, as
// `stack/map.rs` describes.
//
// `narrow` is the column of the narrow width's word 0, and `wide` that at which the wide width's lead starts. That
// has `words` words, and with its lead and overhang it takes `length` columns. `rung` is its number in a ladder, or 0
// for voltages. A job is one spectrum, and a work-item makes one word.

// Any index will do, because the cells are a circle. `count` is a power of two.
INLINE Word word_at(__global const Word *words, const uint count, const uint index) {
    return rotated(words[index & (count - 1)], index / known_power_of_two(count));
}

INLINE Word less_pedestal(const Word sum) {
    const Word low = clamp(sum & 0xffffu, (Word)PEDESTAL, (Word)(MAX_CELL + PEDESTAL));
    const Word high = clamp(sum >> 16, (Word)PEDESTAL, (Word)(MAX_CELL + PEDESTAL));
    return (low | high << 16) - IN_EACH_LANE(PEDESTAL);
}

KERNEL tone_widen(const uint2 grid_offset,
                  const uint narrow, const uint wide, const uint words, const uint lead, const uint length,
                  const uint row_length, const uint rung, __global Word *map) {
    const uint column = GROUP * THREADS + THREAD;
    if (column >= length) return;
    map += JOB * row_length;
    // Rung 1 has as many cells as rung 0.
    const uint step = rung == 1 ? 1 : 2;
    const uint index = step * (column - lead);
    const Word sum = word_at(map + narrow, step * words, index) + word_at(map + narrow, step * words, index + step);
    if (rung == 0) {
        map[wide + column] = shifted_down(sum + IN_EACH_LANE(1), 1);
    } else if (rung % 2 == 1) {
        map[wide + column] = less_pedestal(sum);
    } else {
        map[wide + column] = shifted_down(sum, 1) | (sum & IN_EACH_LANE(1));
    }
}
