// Fills in a map's width 0 from cells that the host has made, which lie in order in each spectrum.
//
// The width has `words` words, and with its lead and overhang it takes `length` columns. A job is one spectrum, and a
// work-item makes one word.

KERNEL tone_pack(const uint2 grid_offset,
                 __global const ushort *cells, const uint words, const uint lead, const uint length,
                 const uint row_length, __global Word *map) {
    const uint column = GROUP * THREADS + THREAD;
    if (column >= length) return;
    const uint count = SEGMENTS * words;
    cells += JOB * count;
    uint lanes[SEGMENTS];
    for (uint lane = 0; lane < SEGMENTS; lane++) {
        lanes[lane] = cells[(lane * words + column - lead) & (count - 1)];
    }
    const Word low = (Word)(lanes[0], lanes[2], lanes[4], lanes[6]);
    const Word high = (Word)(lanes[1], lanes[3], lanes[5], lanes[7]);
    map[JOB * row_length + column] = low | high << 16;
}
