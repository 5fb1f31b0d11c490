// The samples of src/compute/noise.rs's QuickNoise, in any order. Its generator is ChaCha with eight rounds.

typedef struct {
    uint words[8];
} NoiseKey;

// Mixes the four columns of a state whose rows are vectors.
#define QUARTER_ROUNDS(a, b, c, d) \
    a += b, d = rotate(d ^ a, (uint4)16), c += d, b = rotate(b ^ c, (uint4)12), \
    a += b, d = rotate(d ^ a, (uint4)8), c += d, b = rotate(b ^ c, (uint4)7)

INLINE float sum_of_bytes(const uint word) {
    const uint pairs = (word & 0xff00ff) + (word >> 8 & 0xff00ff);
    return (pairs & 0xffff) + (pairs >> 16);
}

INLINE float2 quick_noise(const NoiseKey key, const uint stream, const uint index) {
    const uint4 constants = (uint4)(0x61707865, 0x3320646e, 0x79622d32, 0x6b206574);
    const uint4 low_key = vload4(0, key.words), high_key = vload4(1, key.words), place = (uint4)(index / 8, 0, stream, 0);
    uint4 a = constants, b = low_key, c = high_key, d = place;
    UNROLLED for (uint round = 0; round < 8; round += 2) {
        QUARTER_ROUNDS(a, b, c, d);
        b = b.yzwx, c = c.zwxy, d = d.wxyz;
        QUARTER_ROUNDS(a, b, c, d);
        b = b.wxyz, c = c.zwxy, d = d.yzwx;
    }
    const uint4 row = index & 4 ? (index & 2 ? d + place : c + high_key) : (index & 2 ? b + low_key : a + constants);
    const uint2 words = index & 1 ? row.zw : row.xy;
    return ((float2)(sum_of_bytes(words.x), sum_of_bytes(words.y)) - NOISE_MEAN) * NOISE_SCALE;
}
