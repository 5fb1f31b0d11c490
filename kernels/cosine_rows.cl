// rows.cl for the length that has the autocorrelation search. It goes on to the first half of the
// spectrum's DCT-II, so the powers never leave the work-group.
//
// Mirror a spectrum to twice its length, and take every other value: the FFT of that sequence,
// rotated, is the DCT. Split ROWS / 2 ways, each part of the sequence is one row of powers followed by
// the opposite row backwards. The parts are real, so two go through each complex transform:
//
//                first half              second half, backwards
//   real parts   row 4k                  row ROWS - 1 - 4k
//   imaginary    row 4k + 2              row ROWS - 3 - 4k
//                (an even TRANSFORM)     (the odd one beside it)
//
// One butterfly between the halves then leaves each a transform of LENGTH to do, for the even and the
// odd outputs. cosine_columns.cl separates the parts again.
//
// In:  what rows.cl takes.
// Out: cosine_halfway[job][spectrum][k][2 * LENGTH], and what rows.cl gives.
// A work-item is one lane of two rows.

// The first butterfly, for the real or the imaginary parts.
INLINE void join_halves(float *parts, __local float *space, const bool is_second) {
    space += TRANSFORM / 2 * 2 * LENGTH;
    __local float *own = space + (is_second ? 2 * LENGTH - 1 - LANE : LANE);
    const int step = is_second ? -LANES : LANES;
    const float sign = is_second ? -1 : 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) own[(int)j * step] = parts[j];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) parts[j] = space[LANE + j * LANES] + sign * space[LENGTH + LANE + j * LANES];
}

KERNEL cosine_rows(SLICE,
                   __global const Job *jobs, const uint first_job, const uint spectrum_count,
                   __global const float2 *halfway, __global const float *means, const float spike_floor,
                   const uint keep_power, __global float *power, OUTBOX, __global uint *leaders,
                   __global float2 *cosine_halfway) {
    __local Exchanged space[PADDED(LENGTH) * BATCH];
    const uint index = GROUP * BATCH + TRANSFORM;
    const uint spectrum = index / (ROWS / 2), k = index % (ROWS / 2) / 2;
    const uint first_row = (JOB * spectrum_count + spectrum) * ROWS;
    const bool is_second = index % 2;
    float2 values[POINTS];
    float real[POINTS], imaginary[POINTS];
#pragma unroll
    for (uint part = 0; part < 2; part++) {
        const uint row = is_second ? ROWS - 1 - (4 * k + 2 * part) : 4 * k + 2 * part;
        const uint first = (first_row + row) * LENGTH + LANE;
        __global const float2 *input = halfway + first;
        EACH_POINT(j) values[j] = input[j * LANES];
        if (part > 0) barrier(CLK_LOCAL_MEM_FENCE);
        transform(values, space);
        finish_spectrum(values, row * LENGTH + LANE, keep_power, power + first, means[spectrum], spike_floor,
                        leaders + JOB * spectrum_count + spectrum, jobs + first_job + JOB, spectrum, tally, records);
        EACH_POINT(j) (part == 0 ? real : imaginary)[j] = power_of(values[j]);
    }

    join_halves(real, (__local float *)space, is_second);
    join_halves(imaginary, (__local float *)space, is_second);
    const uint phase = is_second ? FRACTION(1, 2 * LENGTH) : 0;
    EACH_POINT(j) values[j] = multiply((float2)(real[j], imaginary[j]), turn(phase * (LANE + j * LANES)));
    barrier(CLK_LOCAL_MEM_FENCE);
    transform(values, space);
    cosine_halfway += (first_row / 4 + k) * 2 * LENGTH + 2 * LANE + is_second;
    EACH_POINT(j) cosine_halfway[2 * j * LANES] = values[j];
}
