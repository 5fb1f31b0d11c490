// What the kernels of the coarse grid share. src/v8/screen/coarse/ explains the grid.
//
// A job is one coarse rate. Its padded spectra have a point at every half bin: an even one from the plain FFT, and
// an odd one from the FFT of samples that are shifted by half a bin. They are stored as
// padded[job][spectrum][parity][column], in halves, scaled to a mean power of 1. Columns are as in rows.cl.

// One coarse rate, and its members: the pairs that are nearest to it, as a range of the list of PairJobs.
typedef struct {
    ulong chirp_phase;
    uint first_member, member_count;
} CoarseJob;

// The size and layout of one length's padded spectra.
typedef struct {
    uint fft_length, spectrum_count;
    uint row_count;     // of the FFT's matrix, or 1 if the FFT takes a single step
    float z_per_phase;  // turns a difference of chirp phases into one of z
} PaddedShape;

// For one spectrum at one rate, what compare_lags.cl needs to know beside the lags' bounds.
typedef struct {
    float wrapping;  // the most that the bins which wrap round the band's ends can add to a lag
    uint sum;        // of the powers of the odd lags' delays, in units of the FFT's length
} LagSummary;

// The phase of the first sample and its step, which shift a spectrum by `parity` half bins.
#define HALF_BIN_TONE(parity, first, stride, length) ((uint2)(first, stride) * FRACTION(parity, 2 * (length)))

INLINE float scale_to_unit_power(const float mean) { return mean > 0 ? rsqrt(mean) : 0; }

INLINE float z_above(const ulong chirp_phase, const CoarseJob job, const PaddedShape shape) {
    return (float)as_long(chirp_phase - job.chirp_phase) * shape.z_per_phase;
}

// One point of a spectrum, which is a circle.
INLINE float2 point_at(__global const uint *spectrum, const PaddedShape shape, const int point) {
    const uint length = known_power_of_two(shape.fft_length), rows = known_power_of_two(shape.row_count);
    const uint bin = (uint)point / 2 % length;
    return from_halves(spectrum[(point & 1) * length + bin % rows * known_power_of_two(length / rows) + bin / rows]);
}

// The point that holds an index of a spectrum as it is stored.
INLINE int point_of(const uint index, const PaddedShape shape) {
    const uint length = known_power_of_two(shape.fft_length), columns = known_power_of_two(length / shape.row_count);
    return 2 * (index % length / columns + index % columns * shape.row_count) + index / length;
}
