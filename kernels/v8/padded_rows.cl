// The second step of a long padded FFT. If `with_lags` is set, it goes on to the first step of the transform that
// bounds the lags (see src/compute/cpu/fft/lag_bounds.rs), while the powers are in registers.
//
// The powers of a row's even and odd points, less 1, go through that step together as real and imaginary parts. It
// is padded to twice the row's length, so it takes one transform for its even outputs and one for the odd.
//
// In:  halfway[job][spectrum][parity][row][column], at the start of `scratch`.
// Out: padded[job][spectrum][parity][row][column]; and lag_halfway[job][spectrum][row][parity][output / 2] at
//      `lag_offset` in `scratch`, divided by LAG_DIVISOR to keep it within the range of halves.
// Each transform of fft.cl takes one row of both parities in turn.
//
// Constants: ROWS; HAS_LAGS, without which `with_lags` is ignored.

INLINE void transform_row(float2 *values, __local Exchanged *space, __global const uint *in, __global uint *out) {
    EACH_POINT(j) values[j] = from_halves(in[j * ITEMS]);
    transform(values, space);
    EACH_POINT(j) out[j * ITEMS] = to_halves(values[j]);
    barrier(CLK_LOCAL_MEM_FENCE);
}

KERNEL padded_rows(const uint2 grid_offset,
                   const uint spectrum_count, __global uint *scratch, __global uint *padded, const uint with_lags,
                   const uint lag_offset) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint index = GROUP * BATCH + TRANSFORM, row = index % ROWS;
    const uint spectrum_start = (JOB * spectrum_count + index / ROWS) * 2 * ROWS * LENGTH + ITEM;
    float2 values[POINTS];
    uint powers[POINTS];
    EACH_POINT(j) powers[j] = 0;
#pragma unroll 1
    for (uint parity = 0; parity < 2; parity++) {
        const uint first = spectrum_start + (parity * ROWS + row) * LENGTH;
        transform_row(values, space, scratch + first, padded + first);
        EACH_POINT(j) powers[j] = to_halves((float2)(from_halves(powers[j]).y, power_of(values[j]) - 1));
    }
#pragma unroll 1
    for (uint parity = 0; parity < (HAS_LAGS && with_lags ? 2 : 0); parity++) {
        EACH_POINT(j) {
            const float2 turn = phasor(FRACTION(parity, 2 * LENGTH) * (ITEM + j * ITEMS)) * (1.0f / LAG_DIVISOR);
            values[j] = multiply(from_halves(powers[j]), turn);
        }
        transform(values, space);
        __global uint *out = scratch + lag_offset + spectrum_start + (2 * row + parity) * LENGTH;
        EACH_POINT(j) out[j * ITEMS] = to_halves(values[j]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
