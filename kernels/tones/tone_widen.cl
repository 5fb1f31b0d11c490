// Makes one width of a map from the one before it. A wide cell is the mean of two narrow ones a whole line apart.
//
// `narrow` is the column of the narrow width's word 0, and `wide` that at which the wide width's lead starts. That
// has `words` words, and with its lead and overhang it takes `length` columns. A job is one spectrum, and a work-item
// makes one word.

// Any index will do, because the cells are a circle. `count` is a power of two.
INLINE Word word_at(__global const Word *words, const uint count, const uint index) {
    return rotated(words[index & (count - 1)], index / known_power_of_two(count));
}

KERNEL tone_widen(const uint2 grid_offset,
                  const uint narrow, const uint wide, const uint words, const uint lead, const uint length,
                  const uint row_length, __global Word *map) {
    const uint column = GROUP * THREADS + THREAD, index = 2 * (column - lead);
    if (column >= length) return;
    map += JOB * row_length;
    const Word sum = word_at(map + narrow, 2 * words, index) + word_at(map + narrow, 2 * words, index + 2);
    map[wide + column] = shifted_down(sum + IN_EACH_LANE(1), 1);
}
