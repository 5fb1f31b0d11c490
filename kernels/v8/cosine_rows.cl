// Replaces rows.cl at the FFT length that has the autocorrelation search. It goes on to the first step of
// the DCT-II of the spectrum's powers, so those never have to leave the work-group.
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
// In:  the inputs of rows.cl.
// Out: cosine_halfway[job][spectrum][k][2 * LENGTH], and the outputs of rows.cl.
// Each transform of fft.cl takes two rows of the matrix in turn.

// The first butterfly, for the real or the imaginary parts.
INLINE void join_halves(float *parts, __local float *space, const bool is_second) {
    space += TRANSFORM / 2 * 2 * LENGTH;
    __local float *own = space + (is_second ? 2 * LENGTH - 1 - ITEM : ITEM);
    const int step = is_second ? -ITEMS : ITEMS;
    const float sign = is_second ? -1 : 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) own[(int)j * step] = parts[j];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) parts[j] = space[ITEM + j * ITEMS] + sign * space[LENGTH + ITEM + j * ITEMS];
}

KERNEL cosine_rows(const uint2 grid_offset,
                   __global const PairJob *jobs, const uint first_job, const uint spectrum_count,
                   __global const float2 *halfway, __global const float *means, const SpikeRules spike_rules,
                   const uint keep_power, __global float *power,
                   volatile __global ListCounts *counts, __global Record *records,
                   __global uint *highest_listed, __global float2 *cosine_halfway) {
    __local Exchanged space[PADDED(LENGTH) * BATCH];
    const uint index = GROUP * BATCH + TRANSFORM;
    const uint spectrum = index / (ROWS / 2), k = index % (ROWS / 2) / 2;
    const uint first_row = (JOB * spectrum_count + spectrum) * ROWS;
    const bool is_second = index % 2;
    float2 values[POINTS];
    float real[POINTS], imag[POINTS];
    UNROLLED_WITH_BARRIERS for (uint part = 0; part < 2; part++) {
        const uint row = is_second ? ROWS - 1 - (4 * k + 2 * part) : 4 * k + 2 * part;
        const uint first = (first_row + row) * LENGTH + ITEM;
        __global const float2 *input = halfway + first;
        EACH_POINT(j) values[j] = input[j * ITEMS];
        if (part > 0) barrier(CLK_LOCAL_MEM_FENCE);
        transform(values, space);
        finish_spectrum(values, row * LENGTH + ITEM, keep_power, power + first, means, spike_rules,
                        highest_listed + JOB * spectrum_count + spectrum, jobs + first_job + JOB, spectrum,
                        counts, records);
        EACH_POINT(j) (part == 0 ? real : imag)[j] = power_of(values[j]);
    }

    join_halves(real, (__local float *)space, is_second);
    join_halves(imag, (__local float *)space, is_second);
    const uint phase = is_second ? FRACTION(1, 2 * LENGTH) : 0;
    EACH_POINT(j) values[j] = multiply((float2)(real[j], imag[j]), phasor(phase * (ITEM + j * ITEMS)));
    barrier(CLK_LOCAL_MEM_FENCE);
    transform(values, space);
    cosine_halfway += (first_row / 4 + k) * 2 * LENGTH + 2 * ITEM + is_second;
    EACH_POINT(j) cosine_halfway[2 * j * ITEMS] = values[j];
}
