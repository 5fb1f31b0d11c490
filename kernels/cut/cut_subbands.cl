// Makes subbands' samples from the spectra of blocks that have no losses, as src/band/output.rs does, and rounds them.
//
// In:  spectra[block][bin], as conjugates. For each subband of the group: its filter, its LENGTH gains, and its fills.
// Out: page[subband][sample] from `first_sample` on, and notes[first_note + block * group_subbands + subband].
// A job is a block, and a work-group makes one of the page's subbands.

#define HOP (LENGTH - 2 * REACH)

typedef struct {
    uint number;
    uint first_bin;
    uint first_fill;
    uint fills;
    float recorded_share;
} SubbandFilter;

typedef struct {
    uint bin;
    float amplitude;
} Fill;

typedef struct {
    float peak;
    float powers;
    float squared_powers;
    uint clipped;
    uint checksum;
} BlockNotes;

// Gives every work-item the sums of all their first values, and the highest of their second.
INLINE float2 sum_and_highest(const float sum, const float highest, __local float2 *shared) {
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[THREAD] = (float2)(sum, highest);
    barrier(CLK_LOCAL_MEM_FENCE);
    float2 all = 0;
    for (uint item = 0; item < THREADS; item++) all = (float2)(all.x + shared[item].x, max(all.y, shared[item].y));
    return all;
}

// The sum of the bins' powers without the few that carriers hold, and the highest power.
INLINE float2 weigh(__local const float2 *bins, const float recorded_share, __local float2 *shared) {
    float powers[POINTS], highest = 0;
    EACH_POINT(j) {
        const uint bin = ITEM + j * ITEMS;
        powers[j] = bin + 2 < LENGTH ? power_of(bins[bin + 1] - (bins[bin] + bins[bin + 2]) * 0.5f) / 1.5f : 0;
        highest = max(highest, powers[j]);
    }
    float2 weighed = (float2)(INFINITY, 0);
    float earlier;
    do {
        earlier = weighed.x;
        const float cap = CAP * earlier / (recorded_share * LENGTH);
        float sum = 0;
        EACH_POINT(j) sum += powers[j] < cap ? powers[j] : cap;
        weighed = sum_and_highest(sum, highest, shared);
    } while (weighed.x < SETTLED * earlier && isnormal(weighed.x));
    return weighed;
}

KERNEL cut_subbands(const uint2 grid_offset,
                    __global const float2 *spectra, const uint length, const float scale,
                    __global const SubbandFilter *filters, __global const float *gains, __global const Fill *fills,
                    const NoiseKey key, const uint first_subband, const uint group_subbands, const uint first_sample,
                    const uint chunk_samples, const uint first_note, __global uint *page, __global BlockNotes *notes) {
    // It holds the bins before the transform, and the samples' powers after it.
    __local float2 space[EXCHANGE_SLOTS];
    __local float2 shared[THREADS];
    __local uint checksum, clipped;
    const uint subband = first_subband + GROUP;
    const SubbandFilter filter = filters[subband];
    if (THREAD == 0) checksum = clipped = 0;
    EACH_POINT(j) {
        const uint bin = ITEM + j * ITEMS;
        // A subband has a few more bins than the narrowest channel, and so may pass the end twice.
        uint at = filter.first_bin + bin;
        at -= at >= length ? length : 0;
        at -= at >= length ? length : 0;
        space[bin] = spectra[JOB * length + at] * (float2)(scale, -scale) * gains[subband * LENGTH + bin];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const float2 weighed = weigh(space, filter.recorded_share, shared);
    const float level = filter.recorded_share > LEAST_SHARE ? weighed.x / filter.recorded_share : 1;
    for (uint index = THREAD; index < filter.fills; index += THREADS) {
        const Fill fill = fills[filter.first_fill + index];
        space[fill.bin] += quick_noise(key, filter.number, JOB * filter.fills + index) * (fill.amplitude * sqrt(level));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float2 values[POINTS];
    EACH_POINT(j) values[j] = space[ITEM + j * ITEMS];
    barrier(CLK_LOCAL_MEM_FENCE);
    transform(values, space);
    barrier(CLK_LOCAL_MEM_FENCE);

    page += first_sample + GROUP * chunk_samples + JOB * HOP;
    __local float *powers = (__local float *)space;
    uint own_checksum = 0;
    UNROLLED for (uint j = 0; j < HOP / ITEMS; j++) {
        const uint sample = ITEM + j * ITEMS;
        const float2 value = values[j + REACH / ITEMS] * NOISE_AMPLITUDE, rounded = rint(clamp(value, -LARGEST, LARGEST));
        if (any(fabs(value) > LARGEST)) atomic_inc(&clipped);
        const uint word = as_uint(convert_short2(rounded));
        page[sample] = word;
        own_checksum += word;
        powers[sample + sample / POWER_GROUP] = power_of(rounded) / (POWER_GROUP * NOISE_AMPLITUDE * NOISE_AMPLITUDE);
    }
    atomic_add(&checksum, own_checksum);
    barrier(CLK_LOCAL_MEM_FENCE);
    float2 moments = 0;
    for (uint group = THREAD; group < HOP / POWER_GROUP; group += THREADS) {
        float power = 0;
        UNROLLED for (uint at = 0; at < POWER_GROUP; at++) power += powers[group * (POWER_GROUP + 1) + at];
        moments += (float2)(power, power * power);
    }
    shared[THREAD] = moments;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (THREAD == 0) {
        for (uint item = 1; item < THREADS; item++) moments += shared[item];
        const BlockNotes own = {weighed.y * LENGTH / level, moments.x, moments.y, clipped, checksum};
        notes[first_note + JOB * group_subbands + subband] = own;
    }
}
