// Lists the bins where a Gaussian fit may be reported or become the best.
//
// A bin's curve is its power through time, summed down to CURVE_POINTS points. The quick test of
// src/v8/screen/cpu/gate.rs rules out nearly every centre. It is unrolled for each width of beam, so that a
// work-item's curve stays in registers. Only a curve that passes it goes to
// local memory, where it can be indexed, and is fitted. Curves are not normalised, as only ratios of their
// points are needed.
//
// In:  power[job][row][column], whose rows are spectra or the points from sum_down.cl;
//      global_beam[CURVE_POINTS + point - centre], a point's weight and the square root of that.
// Out: fit records, and first-fit records while the host asks for them.
// A work-item handles one column.
//
// Constants: CURVE_POINTS; HALF_WIDTH, the beam's sigma in points.

// The thresholds and floors of the search. src/v8/screen/opencl/parameters.rs explains each.
typedef struct {
    uint first_center, last_center, spectra_per_point, wants_first_fit;
    float gain, power_thresh, gate, peak_thresh, chisqr_thresh, null_chisqr_floor, contrast_floor, typical_power;
    float near_loss;
} GaussianRules;

// A longer curve would not fit in registers anyway.
#if CURVE_POINTS <= 64
#define UNROLLED_IF_SHORT UNROLLED
#else
#define UNROLLED_IF_SHORT
#endif
#define EACH_POINT(point) UNROLLED_IF_SHORT for (int point = 0; point < CURVE_POINTS; point++)

// In local memory, a curve is interleaved with its neighbours'.
#define AT(point) curve[(point) * THREADS]

// Each point is the sum of `run` rows.
INLINE void load_curve(float *curve, __global const float *power, const uint fft_length, const uint run) {
    EACH_POINT(point) curve[point] = 0;
#pragma unroll 1
    for (uint row = 0; row < run; row++) {
        __global const float *own = POWERS_FROM(power, row * fft_length);
        EACH_POINT(point) curve[point] += POWER_AT(own, 0), own = POWERS_FROM(own, run * fft_length);
    }
}

// The background is the mean of the points that are over two half widths from the centre.
INLINE float background_points(const int center) {
    return max(center - 2 * HALF_WIDTH, 0) + max(CURVE_POINTS - 1 - center - 2 * HALF_WIDTH, 0);
}

#define CENTER_WORDS ((CURVE_POINTS + 31) / 32)

// Sets a bit in `centers` for each centre that passes. In units of its background, the points within a half width
// must add up to needed.x. And all points' squared differences from it must add up to needed.y, in which the near
// ones lose `near_loss` of their weight.
INLINE void find_tall(uint *centers, const float *curve, const float total, float squares, const float2 needed,
                      const float near_loss) {
    const float count = CURVE_POINTS - near_loss * (2 * HALF_WIDTH + 1) - needed.y;
    float outside = total * (1 - 1e-5f), near = 0;
    squares *= 1 + 1e-4f;
    UNROLLED_IF_SHORT for (int point = 0; point < 3 * HALF_WIDTH; point++) outside -= curve[point];
    UNROLLED_IF_SHORT for (int point = 0; point < 2 * HALF_WIDTH; point++) {
        near += curve[point], squares -= near_loss * curve[point] * curve[point];
    }
    UNROLLED_IF_SHORT for (int center = HALF_WIDTH; center < CURVE_POINTS - HALF_WIDTH; center++) {
        if (center + 2 * HALF_WIDTH < CURVE_POINTS) outside -= curve[center + 2 * HALF_WIDTH];
        const float entering = curve[center + HALF_WIDTH], left = center > HALF_WIDTH ? curve[center - HALF_WIDTH - 1] : 0;
        near += entering - left, squares -= near_loss * (entering - left) * (entering + left);
        const float background = outside * (1 / background_points(center));
        const float excess = (background * count + (2 * near_loss * near - 2 * total)) * background + squares;
        if (near >= needed.x * background && excess >= 0) centers[center / 32] |= 1u << center % 32;
        if (center >= 2 * HALF_WIDTH) outside += curve[center - 2 * HALF_WIDTH];
    }
}

// Returns the background, and the peak's height above it in units of the background.
INLINE float2 background_and_peak(__local const float *curve, __local const float2 *beam, const int center,
                                  const float total, const float gain) {
    float inside = 0, weighted = 0;
    UNROLLED_IF_SHORT for (int distance = -2 * HALF_WIDTH; distance <= 2 * HALF_WIDTH; distance++) {
        const float value = (uint)(center + distance) < CURVE_POINTS ? AT(center + distance) : 0;
        inside += value;
        if (-HALF_WIDTH <= distance && distance <= HALF_WIDTH) weighted += value * beam[CURVE_POINTS + distance].x;
    }
    const float background = (total - inside) / background_points(center);
    return (float2)(background, weighted * gain / background - 1);
}

// Returns the sums behind chisqr and null_chisqr. `shape` is from background_and_peak().
INLINE float2 chisqr_sums(__local const float *curve, __local const float2 *beam, const uint center,
                          const float2 shape) {
    const float per_background = 1 / shape.x, height = fmax(shape.y, 0.0f), twice_root = 2 * sqrt(height);
    beam += CURVE_POINTS - center;
    float2 sums = 0;
#pragma unroll 16
    for (uint point = 0; point < CURVE_POINTS; point++) {
        const float inverse_variance = reciprocal(beam[point].y * twice_root + 1);
        const float rise = AT(point) * per_background - 1, residual = rise - beam[point].x * height;
        sums += (float2)(residual * residual, rise * rise) * inverse_variance;
    }
    return sums;
}

// Fits a Gaussian at one centre, and lists it if it may reach the floors.
INLINE void fit(__local const float *curve, __local const float2 *beam, const uint center, const float total,
                const float tolerance, const GaussianRules rules, __global const PairJob *job, const uint column,
                volatile __global ListCounts *counts, __global Record *records) {
    const float2 shape = background_and_peak(curve, beam, center, total, rules.gain);
    const float tallest = shape.y + (shape.y + 1) * tolerance;
    if (center < rules.first_center || center > rules.last_center || !(tallest >= rules.gate)) return;
    const float2 chisqrs = chisqr_sums(curve, beam, center, shape) * rules.spectra_per_point / CURVE_POINTS;
    const Estimate chisqr = estimate(chisqrs.x, tolerance), null_chisqr = estimate(chisqrs.y, tolerance);
    if (lower(chisqr) <= rules.chisqr_thresh && upper(null_chisqr) >= rules.null_chisqr_floor
        && sqrt(upper(null_chisqr)) - sqrt(lower(chisqr)) >= rules.contrast_floor) {
        const bool is_tall = tallest >= rules.peak_thresh;
        list_candidate(counts, records, fit_record(job->pair, column, center, chisqr, null_chisqr, is_tall));
    }
}

// Clears the lowest bit that is set, and returns its index, or CURVE_POINTS if no bit is set.
INLINE uint take_center(uint *centers) {
    UNROLLED for (uint word = 0; word < CENTER_WORDS; word++) {
        const uint bits = centers[word];
        centers[word] &= bits - 1;
        if (bits != 0) return 32 * word + lowest_bit(bits);
    }
    return CURVE_POINTS;
}

#define WEIGHTS_PER_THREAD ((2 * CURVE_POINTS + THREADS - 1) / THREADS)

KERNEL gaussian(const uint2 grid_offset,
                __global const PairJob *jobs, const uint first_job, const uint row_count, const uint fft_length,
                __global const float *power, __global const float2 *global_beam, const GaussianRules rules,
                volatile __global ListCounts *counts, __global Record *records) {
    __local float curves[CURVE_POINTS * THREADS];
    __local float2 beam[WEIGHTS_PER_THREAD * THREADS];
    // The beam is loaded before the curve and stored after it, so that the two loads overlap.
    float2 weights[WEIGHTS_PER_THREAD];
    UNROLLED for (uint at = 0; at < WEIGHTS_PER_THREAD; at++) {
        weights[at] = global_beam[(at * THREADS + THREAD) % (2 * CURVE_POINTS)];
    }
    const uint column = GROUP * THREADS + THREAD;
    float curve[CURVE_POINTS], total = 0, squares = 0, highest = 0;
    load_curve(curve, POWERS_FROM(power, JOB * row_count * fft_length + min(column, fft_length - 1)), fft_length,
               row_count / CURVE_POINTS);
    UNROLLED for (uint at = 0; at < WEIGHTS_PER_THREAD; at++) beam[at * THREADS + THREAD] = weights[at];
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_POINT(point) {
        total += curve[point], squares += curve[point] * curve[point], highest = fmax(highest, curve[point]);
    }
    const float mean_power = total / (CURVE_POINTS * rules.spectra_per_point);
    const float tolerance = tolerance_of(mean_power, rules.typical_power) * CHISQR_GAIN + CHISQR_TOLERANCE;
    const bool has_high_point = highest * (1 + tolerance) * CURVE_POINTS > rules.power_thresh * total;
    check_loops(counts);
    if (column == 0 || column >= fft_length || !has_high_point) return;
    __global const PairJob *job = jobs + first_job + JOB;
    if (rules.wants_first_fit) list_candidate(counts, records, first_fit_record(job->pair, column));

    uint centers[CENTER_WORDS] = {0};
    const float2 needed = (float2)((rules.gate + 1) / rules.gain,
                                   rules.null_chisqr_floor * CURVE_POINTS / rules.spectra_per_point);
    find_tall(centers, curve, total, squares, needed / (1 + tolerance), rules.near_loss);
    uint center = take_center(centers);
    check_loops(counts);
    if (center == CURVE_POINTS) return;
    EACH_POINT(point) curves[point * THREADS + THREAD] = curve[point];
    for (; center < CURVE_POINTS; center = take_center(centers)) {
        fit(curves + THREAD, beam, center, total, tolerance, rules, job, column, counts, records);
    }
    check_loops(counts);
}
