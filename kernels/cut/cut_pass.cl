// One Stockham pass of the long FFTs of some blocks. Their length has the factors 2, 3 and 5.
//
// In:  blocks of `length` points, which start `stride` apart. `done` is the product of the radices of the passes before.
// Out: out[block][point]. A job is a block, and a work-item makes one butterfly.
// The butterflies have the kernel exp(+2 pi i f n / radix), so the first pass conjugates the samples, and the last leaves the
// conjugates of the bins. The first also takes out the receiver's offset.

#define PASS(radix) \
    case radix: \
        UNROLLED for (uint j = 0; j < radix; j++) values[j] = points[j * butterflies]; \
        if (done == 1) { \
            UNROLLED for (uint j = 0; j < radix; j++) values[j] = (values[j] - offset) * (float2)(1, -1); \
        } else { \
            twiddle_##radix(values, 1, phase); \
        } \
        butterfly_##radix(values, 1); \
        UNROLLED for (uint j = 0; j < radix; j++) out[j * done] = values[j]; \
        break;

// `step` is 1 / (done * radix), in units of 2^-64 turn.
KERNEL cut_pass(const uint2 grid_offset,
                __global const float2 *points, const uint stride, const float2 offset, const uint length,
                const uint radix, const uint done, const ulong step, __global float2 *out) {
    const uint butterfly = GROUP * THREADS + THREAD, butterflies = length / radix;
    if (butterfly >= butterflies) return;
    const uint within = butterfly % done, phase = step * within >> 32;
    points += JOB * stride + butterfly;
    out += JOB * length + (butterfly - within) * radix + within;
    float2 values[LARGEST_RADIX];
    switch (radix) { EACH_RADIX(PASS) }
}
