// Filters that make a spectrum at a nearby rate from a padded one. src/compute/taps.rs explains them.

#define TAPS 8
#define NODES 6

// The table of a TapDesigner. That of a shorter filter is padded with zeros.
typedef struct {
    float nodes[NODES];
    float2 fit[NODES][2][TAPS];
} TapDesign;

// Fills `weights` for one spectrum, at a rate that is higher by z. Bin k is then made from the points that start at
// 2k plus the number returned.
INLINE int design_taps(float2 *weights, __global const TapDesign *design, const float z, const uint spectrum) {
    const float points = z * (2 * spectrum + 1), offset = points - floor(points) - 0.5f;
    UNROLLED for (uint tap = 0; tap < TAPS; tap++) weights[tap] = 0;
#pragma unroll 1
    for (uint node = 0; node < 2 * NODES; node++) {
        const float u = node % 2 == 0 ? design->nodes[node / 2] : -design->nodes[node / 2];
        const float2 wanted = phasor((int)((z * u + offset) * u * 2147483648.0f));
        UNROLLED for (uint tap = 0; tap < TAPS; tap++) weights[tap] += multiply(design->fit[node / 2][node % 2][tap], wanted);
    }
    return (int)floor(points) + 1 - TAPS / 2;
}

INLINE float2 multiply_add(const float2 a, const float2 b, const float2 sum) {
    return (float2)(mad(a.x, b.x, mad(-a.y, b.y, sum.x)), mad(a.x, b.y, mad(a.y, b.x, sum.y)));
}
