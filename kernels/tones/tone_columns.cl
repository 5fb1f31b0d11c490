// The first step of a padded spectrum. Its samples are seen as a matrix of LENGTH rows of ROW_LENGTH, of which the
// upper half is zeros. This kernel dechirps them, transforms each column, and applies the twiddles.
//
// In:  one subband of a store's page, in chunks of CHUNK_SAMPLES that are chunk_stride apart.
// Out: halfway[job][row][column], as halves. Job j is polarisation j % POLARISATIONS of spectrum
//      first_spectrum + j / POLARISATIONS.
// Each transform of fft.cl is one column. The samples are conjugated, so that a higher frequency is a higher cell.

#define CELLS (LENGTH * ROW_LENGTH)

KERNEL tone_columns(const uint2 grid_offset,
                    __global const short2 *page, const uint first_sample, const uint chunk_stride,
                    const uint chunk_count, const uint first_spectrum, const ulong chirp,
                    __global uint *halfway) {
    __local Exchanged space[EXCHANGE_SLOTS];
    const uint column = GROUP * BATCH + TRANSFORM, first = ITEM * ROW_LENGTH + column;
    const uint start = (first_spectrum + JOB / POLARISATIONS) * (CELLS / 2) + first;
    page += first_sample + JOB % POLARISATIONS * chunk_count * chunk_stride;
    float2 values[POINTS];
    EACH_POINT(j) {
        const uint sample = start + j * ITEMS * ROW_LENGTH;
        const uint at = sample + sample / CHUNK_SAMPLES * (chunk_stride - CHUNK_SAMPLES);
        values[j] = j < POINTS / 2 ? convert_float2(page[at]) : 0;
    }
    UNROLLED for (uint j = 0; j < POINTS / 2; j++) {
        const ulong sample = first + j * ITEMS * ROW_LENGTH;
        // With this scale, no sum of a column is too large for a half.
        const float2 conjugate = values[j] * (float2)(2.0f / LENGTH, -2.0f / LENGTH);
        values[j] = multiply(conjugate, phasor((chirp * (sample * sample)) >> 32));
    }
    transform(values, space);
    halfway += JOB * CELLS + first;
    EACH_POINT(j) {
        const float2 twiddle = phasor(FRACTION(column, CELLS) * (ITEM + j * ITEMS));
        halfway[j * ITEMS * ROW_LENGTH] = to_halves(multiply(values[j], twiddle));
    }
}
