// Loads a work-item's samples, dechirped.
//
// The first phase is exact in 64 bits. The rest follow by differences in 32, which stray by about
// 1e-7 turn over 32 points.

INLINE void dechirp(float2 *values, __global const float2 *samples, const ulong chirp, const uint first,
                    const uint stride) {
    uint phase = (chirp * first * first) >> 32;
    uint step = (chirp * stride * (2 * first + stride)) >> 32;
    const uint bend = (chirp * stride * (2 * stride)) >> 32;
    samples += first;
    EACH_POINT(j) {
        values[j] = multiply(samples[j * stride], turn(phase));
        phase += step;
        step += bend;
    }
}
