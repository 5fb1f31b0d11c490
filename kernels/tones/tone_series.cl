// Makes the series of some leads from short spectra, as src/tones/voltages/screen/short_track.rs describes.
//
// In:  one subband of a store's page, in chunks of chunk_samples that are chunk_stride apart.
// Out: values[polarisation][sample][lead]. A series has `length` samples, each made of `run` of the subband's.
// A job is a polarisation, and a work-group makes one sample of every series. The samples are conjugated for fft.cl, and so
// are the bins that it gives.

typedef struct {
    ulong frequency;
    ulong chirp;
} ShortTrack;

INLINE float2 value_of(const ShortTrack track, __local const float2 *bins, const ulong middle) {
    const uint frequency = (track.frequency + 2 * track.chirp * middle) >> 32;
    const uint bin = frequency / FRACTION(1, LENGTH);
    // It is never quite 0 or 1.
    const float beyond = ((frequency * LENGTH >> 24) + 0.5f) / 256;
    float2 sum = 0;
    UNROLLED for (int tap = 1 - TAPS / 2; tap <= TAPS / 2; tap++) {
        sum += bins[(bin + tap) % LENGTH] * native_recip(beyond - tap);
    }
    const float weight = phasor((uint)(beyond * 0x1p31f)).y / M_PI_F;
    // Counted from the spectrum's middle, every other bin has the opposite sign.
    const uint phase = (uint)((track.frequency + track.chirp * middle) * middle >> 32) + (bin << 31);
    return multiply(sum, phasor(phase)) * (float2)(weight, -weight);
}

KERNEL tone_series(const uint2 grid_offset,
                   __global const short2 *page, const uint first_sample, const uint chunk_samples,
                   const uint chunk_stride, const uint chunk_count, const uint run, const float2 scales,
                   const uint length, __global const ShortTrack *tracks, const uint leads, __global float2 *values) {
    __local Exchanged space[EXCHANGE_SLOTS];
    __local float2 bins[LENGTH];
    page += first_sample + JOB * chunk_count * chunk_stride;
    const float scale = JOB == 0 ? scales.x : scales.y;
    values += (JOB * length + GROUP) * leads;
    for (uint done = 0; done < run; done += LENGTH) {
        const uint first = GROUP * run + done;
        float2 points[POINTS];
        EACH_POINT(j) {
            // A chunk is a whole number of half spectra.
            const uint chunk = (first + (j < POINTS / 2 ? 0 : LENGTH / 2)) / chunk_samples;
            const uint at = first + ITEM + j * ITEMS + chunk * (chunk_stride - chunk_samples);
            points[j] = convert_float2(page[at]) * (float2)(scale, -scale);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        transform(points, space);
        EACH_POINT(j) bins[ITEM + j * ITEMS] = points[j];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint lead = THREAD; lead < leads; lead += THREADS) {
            const float2 earlier = done > 0 ? values[lead] : 0;
            values[lead] = earlier + value_of(tracks[lead], bins, first + LENGTH / 2);
        }
    }
}
