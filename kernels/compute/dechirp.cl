// Loads a work-item's POINTS samples, `stride` apart from `first` on, and dechirps them. It follows fft.cl.
//
// Sample n is rotated by chirp * n^2, in units of 2^-64 turn. The first phase is exact in 64 bits. The rest
// follow by differences in 32 bits, which stray by about 1e-7 turn over 32 points. `tone` is a further
// phase, in 2^-32 turn: that of the first sample, and its step from each to the next.

INLINE void dechirp(float2 *values, __global const float2 *samples, const ulong chirp, const uint first,
                    const uint stride, const uint2 tone) {
    uint phase = (uint)((chirp * first * first) >> 32) + tone.x;
    uint step = (uint)((chirp * stride * (2 * first + stride)) >> 32) + tone.y;
    const uint step_change = (chirp * stride * (2 * stride)) >> 32;
    samples += first;
    EACH_POINT(j) {
        values[j] = multiply(samples[j * stride], phasor(phase));
        phase += step;
        step += step_change;
    }
}
