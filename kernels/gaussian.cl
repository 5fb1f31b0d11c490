// Names the bins where a Gaussian fit may be reported or become the best.
//
// The host gives the lowest peak that such a fit can have. No weight is above 1, so a plain running
// sum bounds the peak, and rules out nearly every centre. The few that are left go on a list, from
// which the work-group fits them side by side.
//
// In:  power[job][row][column], whose rows are spectra or the points from sum_down.cl;
//      beam[CURVE_POINTS + point - centre], a point's weight and the root of that.
// Out: fit records, and opening records while the host asks for them.
// A work-item is one column, and then one entry of the list.
//
// Constants: CURVE_POINTS.

typedef struct {
    uint half_width, first_center, last_center, spectra_per_point, opening;
    float gain, power_thresh, gate, peak_thresh, chisqr_thresh, null_floor, contrast_floor, typical_power;
} Rules;

// A column's curve lies in local memory, where it can be indexed, interleaved with its neighbours'.
// It is not normalised: everything that is asked of it is a ratio.
#define AT(point) curve[(point) * THREADS]

// Centres are tried this many at a time, which bounds the list.
#define ROUND 32

#define LOADS_AT_ONCE 32
#define EACH_LOADED(at) \
    _Pragma("unroll") for (uint at = 0; at < LOADS_AT_ONCE; at++) \
        if (CURVE_POINTS % LOADS_AT_ONCE == 0 || first + at < CURVE_POINTS)

// Fills the curve with sums of rows, and gives their total and the highest.
INLINE float2 load_curve(__local float *curve, __global const float *power, const uint length, const uint run) {
    float2 sums = 0;
#pragma unroll 1
    for (uint first = 0; first < CURVE_POINTS; first += LOADS_AT_ONCE) {
        float points[LOADS_AT_ONCE] = {0};
#pragma unroll 1
        for (uint row = 0; row < run; row++) {
            __global const float *own = power + (first * run + row) * length;
            EACH_LOADED(at) points[at] += own[at * run * length];
        }
        EACH_LOADED(at) {
            AT(first + at) = points[at];
            sums = (float2)(sums.x + points[at], fmax(sums.y, points[at]));
        }
    }
    return sums;
}

// Of ROUND centres from `first` on, those whose peak may reach the gate. `sums` are the curve's total
// and its slack.
INLINE uint tall_centers(__local const float *curve, const int first, const float2 sums, const Rules rules) {
    const int reach = rules.half_width, count = min(ROUND, (int)rules.last_center + 1 - first);
    const float needed = (rules.gate + 1) / (rules.gain * (1 + 2 * sums.y));
    float within = 0, outside = sums.x, outside_count = CURVE_POINTS;
    for (int point = first - reach; point < first + reach; point++) within += AT(point);
    for (int point = max(first - 2 * reach, 0); point < min(first + 2 * reach, CURVE_POINTS); point++) {
        outside -= AT(point), outside_count--;
    }
    uint centers = 0;
#pragma unroll 8
    for (int center = first; center < first + count; center++) {
        // Points off either end are read from the nearest one, and given no weight.
        const float enters = center + 2 * reach < CURVE_POINTS, leaves = center >= 2 * reach;
        within += AT(center + reach);
        outside -= enters * AT(min(center + 2 * reach, CURVE_POINTS - 1));
        outside_count -= enters;
        centers |= (uint)(within * outside_count >= needed * outside) << (center - first);
        within -= AT(center - reach);
        outside += leaves * AT(max(center - 2 * reach, 0));
        outside_count += leaves;
    }
    return centers;
}

// The floor, and the peak in floors.
INLINE float2 shape_at(__local const float *curve, __local const float2 *beam, const int center,
                       const float total, const Rules rules) {
    const int reach = rules.half_width;
    const int start = max(center - 2 * reach, 0), end = min(center + 2 * reach + 1, CURVE_POINTS);
    float inside = 0, weighted = 0;
    for (int point = start; point < end; point++) inside += AT(point);
    for (int distance = -reach; distance <= reach; distance++) {
        weighted += AT(center + distance) * beam[CURVE_POINTS + distance].x;
    }
    const float floor_ = (total - inside) / (CURVE_POINTS - (end - start));
    return (float2)(floor_, weighted * rules.gain / floor_ - 1);
}

// The sums behind chisqr and null_chisqr.
INLINE float2 misfits(__local const float *curve, __local const float2 *beam, const uint center,
                      const float2 shape) {
    const float per_floor = 1 / shape.x, height = fmax(shape.y, 0.0f), twice_root = 2 * sqrt(height);
    beam += CURVE_POINTS - center;
    float2 sums = 0;
#pragma unroll 8
    for (uint point = 0; point < CURVE_POINTS; point++) {
        const float trust = RECIPROCAL(beam[point].y * twice_root + 1);
        const float rise = AT(point) * per_floor - 1, miss = rise - beam[point].x * height;
        sums += (float2)(miss * miss, rise * rise) * trust;
    }
    return sums;
}

INLINE void fit(__local const float *curve, __local const float2 *beam, const uint center, const float2 sums,
                const Rules rules, Record record, OUTBOX) {
    const float2 shape = shape_at(curve, beam, center, sums.x, rules);
    const float slack = sums.y, tallest = shape.y + (shape.y + 1) * slack;
    if (!(tallest >= rules.gate)) return;
    const float2 chisqrs = misfits(curve, beam, center, shape) * rules.spectra_per_point / CURVE_POINTS;
    record.first = figure(chisqrs.x, slack);
    record.second = figure(chisqrs.y, slack);
    record.extra = tallest >= rules.peak_thresh;
    record.peak = center;
    const float best_fit = lower(record.first), worst_null = upper(record.second);
    if (best_fit <= rules.chisqr_thresh && worst_null >= rules.null_floor
        && sqrt(worst_null) - sqrt(best_fit) >= rules.contrast_floor) {
        post(tally, records, record);
    }
}

KERNEL gaussian(SLICE,
                __global const Job *jobs, const uint first_job, const uint row_count, const uint length,
                __global const float *power, __global const float2 *global_beam, const Rules rules, OUTBOX) {
    __local float curves[CURVE_POINTS * THREADS];
    __local float2 beam[2 * CURVE_POINTS], all_sums[THREADS];
    __local ushort list[ROUND * THREADS];
    __local uint listed[CURVE_POINTS / ROUND + 1];
    for (uint at = THREAD; at < 2 * CURVE_POINTS; at += THREADS) beam[at] = global_beam[at];
    for (uint at = THREAD; at <= CURVE_POINTS / ROUND; at += THREADS) listed[at] = 0;

    const uint column = GROUP * THREADS + THREAD, pair = jobs[first_job + JOB].pair;
    power += JOB * row_count * length + min(column, length - 1);
    const float2 loaded = load_curve(curves + THREAD, power, length, row_count / CURVE_POINTS);
    const float mean_power = loaded.x / (CURVE_POINTS * rules.spectra_per_point);
    const float slack = slack_of(mean_power, rules.typical_power) * CHISQR_GAIN + CHISQR_SLACK;
    const float2 sums = all_sums[THREAD] = (float2)(loaded.x, slack);
    const bool has_high_point = column > 0 && column < length
        && loaded.y * (1 + slack) * CURVE_POINTS > rules.power_thresh * loaded.x;
    if (has_high_point && rules.opening) {
        const Record opening = {.kind = OPENING, .pair = pair, .place = column};
        post(tally, records, opening);
    }

    for (uint round = 0; round <= (rules.last_center - rules.first_center) / ROUND; round++) {
        const uint first = rules.first_center + round * ROUND;
        uint centers = has_high_point ? tall_centers(curves + THREAD, first, sums, rules) : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (; centers != 0; centers &= centers - 1) {
            list[atomic_inc(listed + round)] = (first + 31 - clz(centers & -centers)) * THREADS + THREAD;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint entry = THREAD; entry < listed[round]; entry += THREADS) {
            const uint owner = list[entry] % THREADS;
            const Record record = {.kind = FIT, .pair = pair, .place = GROUP * THREADS + owner};
            fit(curves + owner, beam, list[entry] / THREADS, all_sums[owner], rules, record, tally, records);
        }
    }
}
