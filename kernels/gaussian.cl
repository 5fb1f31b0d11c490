// Names the bins where a Gaussian fit may be reported or become the best.
//
// The host gives the lowest peak that such a fit can have, which rules out nearly every centre. That
// test is spelt out for each width of beam, so that a work-item's curve stays in registers. Only a curve
// that passes it goes to local memory, where it can be indexed, and is fitted. It is not normalised:
// everything that is asked of it is a ratio.
//
// In:  power[job][row][column], whose rows are spectra or the points from sum_down.cl;
//      beam[CURVE_POINTS + point - centre], a point's weight and the root of that.
// Out: fit records, and opening records while the host asks for them.
// A work-item is one column.
//
// Constants: CURVE_POINTS, HALF_WIDTH.

typedef struct {
    uint first_center, last_center, spectra_per_point, opening;
    float gain, power_thresh, gate, peak_thresh, chisqr_thresh, null_floor, contrast_floor, typical_power;
} Rules;

// A longer curve would not fit in registers anyway.
#if CURVE_POINTS <= 64
#define SPELT_OUT UNROLLED
#else
#define SPELT_OUT
#endif
#define EACH_POINT(point) SPELT_OUT for (int point = 0; point < CURVE_POINTS; point++)

// In local memory, a curve is interleaved with its neighbours'.
#define AT(point) curve[(point) * THREADS]

INLINE void load_curve(float *curve, __global const float *power, const uint length, const uint run) {
    EACH_POINT(point) curve[point] = 0;
#pragma unroll 1
    for (uint row = 0; row < run; row++) {
        __global const float *own = power + row * length;
        EACH_POINT(point) curve[point] += *own, own += run * length;
    }
}

// The floor is the mean of the points that are over two half widths from the centre.
INLINE float floor_points(const int center) {
    return max(center - 2 * HALF_WIDTH, 0) + max(CURVE_POINTS - 1 - center - 2 * HALF_WIDTH, 0);
}

// The centres at which the weighted sum is `needed` floors or more, a bit for each.
#define CENTER_WORDS ((CURVE_POINTS + 31) / 32)
INLINE void find_tall(uint *centers, const float *curve, __local const float2 *beam, const float total,
                      const float needed) {
    float outside = total;
    SPELT_OUT for (int point = 0; point < 3 * HALF_WIDTH; point++) outside -= curve[point];
    SPELT_OUT for (int center = HALF_WIDTH; center < CURVE_POINTS - HALF_WIDTH; center++) {
        if (center + 2 * HALF_WIDTH < CURVE_POINTS) outside -= curve[center + 2 * HALF_WIDTH];
        float weighted = curve[center];
        SPELT_OUT for (int distance = 1; distance <= HALF_WIDTH; distance++) {
            weighted += (curve[center - distance] + curve[center + distance]) * beam[CURVE_POINTS + distance].x;
        }
        if (weighted >= needed * (1 / floor_points(center)) * outside) centers[center / 32] |= 1u << center % 32;
        if (center >= 2 * HALF_WIDTH) outside += curve[center - 2 * HALF_WIDTH];
    }
}

// The floor, and the peak in floors.
INLINE float2 shape_at(__local const float *curve, __local const float2 *beam, const int center,
                       const float total, const float gain) {
    float inside = 0, weighted = 0;
    SPELT_OUT for (int distance = -2 * HALF_WIDTH; distance <= 2 * HALF_WIDTH; distance++) {
        const float value = (uint)(center + distance) < CURVE_POINTS ? AT(center + distance) : 0;
        inside += value;
        if (-HALF_WIDTH <= distance && distance <= HALF_WIDTH) weighted += value * beam[CURVE_POINTS + distance].x;
    }
    const float floor_ = (total - inside) / floor_points(center);
    return (float2)(floor_, weighted * gain / floor_ - 1);
}

// The sums behind chisqr and null_chisqr.
INLINE float2 misfits(__local const float *curve, __local const float2 *beam, const uint center,
                      const float2 shape) {
    const float per_floor = 1 / shape.x, height = fmax(shape.y, 0.0f), twice_root = 2 * sqrt(height);
    beam += CURVE_POINTS - center;
    float2 sums = 0;
#pragma unroll 16
    for (uint point = 0; point < CURVE_POINTS; point++) {
        const float trust = reciprocal(beam[point].y * twice_root + 1);
        const float rise = AT(point) * per_floor - 1, miss = rise - beam[point].x * height;
        sums += (float2)(miss * miss, rise * rise) * trust;
    }
    return sums;
}

INLINE void fit(__local const float *curve, __local const float2 *beam, const uint center, const float total,
                const float tolerance, const Rules rules, __global const Job *job, const uint column, OUTBOX) {
    const float2 shape = shape_at(curve, beam, center, total, rules.gain);
    const float tallest = shape.y + (shape.y + 1) * tolerance;
    if (center < rules.first_center || center > rules.last_center || !(tallest >= rules.gate)) return;
    const float2 chisqrs = misfits(curve, beam, center, shape) * rules.spectra_per_point / CURVE_POINTS;
    const float2 chisqr = figure(chisqrs.x, tolerance), null_chisqr = figure(chisqrs.y, tolerance);
    if (lower(chisqr) <= rules.chisqr_thresh && upper(null_chisqr) >= rules.null_floor
        && sqrt(upper(null_chisqr)) - sqrt(lower(chisqr)) >= rules.contrast_floor) {
        const Record found = {.kind = FIT, .pair = job->pair, .place = column, .peak = center,
                              .first = chisqr, .second = null_chisqr, .extra = tallest >= rules.peak_thresh};
        post(tally, records, found);
    }
}

// Clears the lowest bit that is set, and gives its number. With none, it gives CURVE_POINTS.
INLINE uint take_center(uint *centers) {
    UNROLLED for (uint word = 0; word < CENTER_WORDS; word++) {
        const uint bits = centers[word];
        centers[word] &= bits - 1;
        if (bits != 0) return 32 * word + lowest_bit(bits);
    }
    return CURVE_POINTS;
}

#define BEAM_SHARE ((2 * CURVE_POINTS + THREADS - 1) / THREADS)

KERNEL gaussian(SLICE,
                __global const Job *jobs, const uint first_job, const uint row_count, const uint length,
                __global const float *power, __global const float2 *global_beam, const Rules rules, OUTBOX) {
    __local float curves[CURVE_POINTS * THREADS];
    __local float2 beam[BEAM_SHARE * THREADS];
    // The beam is asked for first and stored last, so that it arrives beside the curve.
    float2 weights[BEAM_SHARE];
    UNROLLED for (uint at = 0; at < BEAM_SHARE; at++) {
        weights[at] = global_beam[(at * THREADS + THREAD) % (2 * CURVE_POINTS)];
    }
    const uint column = GROUP * THREADS + THREAD;
    float curve[CURVE_POINTS], total = 0, highest = 0;
    load_curve(curve, power + JOB * row_count * length + min(column, length - 1), length, row_count / CURVE_POINTS);
    UNROLLED for (uint at = 0; at < BEAM_SHARE; at++) beam[at * THREADS + THREAD] = weights[at];
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_POINT(point) total += curve[point], highest = fmax(highest, curve[point]);
    const float mean_power = total / (CURVE_POINTS * rules.spectra_per_point);
    const float tolerance = tolerance_of(mean_power, rules.typical_power) * CHISQR_GAIN + CHISQR_TOLERANCE;
    const bool has_high_point = highest * (1 + tolerance) * CURVE_POINTS > rules.power_thresh * total;
    if (column == 0 || column >= length || !has_high_point) return;
    __global const Job *job = jobs + first_job + JOB;
    if (rules.opening) post(tally, records, (Record){.kind = OPENING, .pair = job->pair, .place = column});

    uint centers[CENTER_WORDS] = {0};
    find_tall(centers, curve, beam, total, (rules.gate + 1) / (rules.gain * (1 + 2 * tolerance)));
    uint center = take_center(centers);
    if (center == CURVE_POINTS) return;
    EACH_POINT(point) curves[point * THREADS + THREAD] = curve[point];
    for (; center < CURVE_POINTS; center = take_center(centers)) {
        fit(curves + THREAD, beam, center, total, tolerance, rules, job, column, tally, records);
    }
}
