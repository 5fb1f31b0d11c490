// Names the bins where a Gaussian fit may be reported or become the best.
//
// A point's variance is at least 1, so null_chisqr is at most the sum of (v / floor - 1)^2, scaled.
// That needs only the floor, and rules out most centres. Those left are kept in a mask, so that
// neighbouring work-items fit at the same time though at different centres.
//
// In:  power[job][row][column], whose rows are spectra or the points from sum_down.cl;
//      beam[CURVE_POINTS + point - centre], a point's weight and the root of that.
// Out: fit records, and opening records while the host asks for them.
// A work-item is one column.
//
// Constants: CURVE_POINTS.

typedef struct {
    uint half_width, first_center, last_center, spectra_per_point, opening;
    float gain, power_thresh, gate, peak_thresh, chisqr_thresh, null_floor, typical_power;
} Rules;

// A work-item's curve lies in local memory, where it can be indexed, interleaved with its neighbours'.
#define AT(point) curve[(point) * THREADS]

// The floor, and the peak in floors.
INLINE float2 shape_at(__local const float *curve, __local const float2 *beam, const int center, const Rules rules) {
    const int reach = rules.half_width;
    const int start = max(center - 2 * reach, 0), end = min(center + 2 * reach + 1, CURVE_POINTS);
    float inside = 0, weighted = 0;
    for (int point = start; point < end; point++) inside += AT(point);
    for (int distance = -reach; distance <= reach; distance++) {
        weighted += AT(center + distance) * beam[CURVE_POINTS + distance].x;
    }
    const float floor_ = (CURVE_POINTS - inside) / (CURVE_POINTS - (end - start));
    return (float2)(floor_, weighted * rules.gain / floor_ - 1);
}

// The sums behind chisqr and null_chisqr.
INLINE float2 misfits(__local const float *curve, __local const float2 *beam, const uint center, const float2 shape) {
    const float per_floor = 1 / shape.x, height = fmax(shape.y, 0.0f), twice_root = 2 * sqrt(height);
    beam += CURVE_POINTS - center;
    float2 sums = 0;
#pragma unroll 16
    for (uint point = 0; point < CURVE_POINTS; point++) {
        const float trust = RECIPROCAL(beam[point].y * twice_root + 1);
        const float rise = AT(point) * per_floor - 1, miss = rise - beam[point].x * height;
        sums += (float2)(miss * miss, rise * rise) * trust;
    }
    return sums;
}

// Of 32 centres from `first` on, those where the bound on null_chisqr reaches its floor.
INLINE uint uneven_centers(__local const float *curve, const int first, const float squares, const Rules rules) {
    const int reach = 2 * rules.half_width, last = min(first + 31, (int)rules.last_center);
    const float bend = CURVE_POINTS - rules.null_floor * CURVE_POINTS / rules.spectra_per_point;
    float sum = CURVE_POINTS, count = CURVE_POINTS;  // of the points outside the beam
    for (int point = max(first - reach, 0); point < min(first + reach, CURVE_POINTS); point++) {
        sum -= AT(point), count--;
    }
    uint centers = 0;
    for (int center = first; center <= last; center++) {
        if (center + reach < CURVE_POINTS) sum -= AT(center + reach), count--;
        // The bound, multiplied through by (floor * count)^2 to save a division.
        if (sum * (sum * bend - 2 * CURVE_POINTS * count) + squares * count * count >= 0) {
            centers |= 1u << (center - first);
        }
        if (center >= reach) sum += AT(center - reach), count++;
    }
    return centers;
}

INLINE uint take_lowest(uint *mask) {
    const uint bit = *mask & -*mask;
    *mask ^= bit;
    return 31 - clz(bit);
}

// Fills the curve with sums of rows, and gives their total, the highest, and their sum of squares.
INLINE float3 load_curve(__local float *curve, __global const float *power, const uint length, const uint run) {
    float total = 0, highest = 0, squares = 0;
#pragma unroll 16
    for (uint point = 0; point < CURVE_POINTS; point++) AT(point) = power[point * run * length];
    for (uint row = 1; row < run; row++) {
#pragma unroll 16
        for (uint point = 0; point < CURVE_POINTS; point++) AT(point) += power[(point * run + row) * length];
    }
#pragma unroll 16
    for (uint point = 0; point < CURVE_POINTS; point++) total += AT(point);
    const float scale = CURVE_POINTS / total;
#pragma unroll 16
    for (uint point = 0; point < CURVE_POINTS; point++) {
        const float value = AT(point) *= scale;
        highest = fmax(highest, value);
        squares += value * value;
    }
    return (float3)(total, highest, squares);
}

KERNEL gaussian(__global const Job *jobs, const uint first_job, const uint row_count, const uint length,
                __global const float *power, __global const float2 *global_beam, const Rules rules, OUTBOX) {
    __local float curves[CURVE_POINTS * THREADS];
    __local float2 beam[2 * CURVE_POINTS];
    for (uint at = THREAD; at < 2 * CURVE_POINTS; at += THREADS) beam[at] = global_beam[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint column = GROUP * THREADS + THREAD;
    if (column == 0 || column >= length) return;

    __local float *curve = curves + THREAD;
    const float3 sums = load_curve(curve, power + JOB * row_count * length + column, length, row_count / CURVE_POINTS);
    const float mean_power = sums.x / (CURVE_POINTS * rules.spectra_per_point);
    const float slack = slack_of(mean_power, rules.typical_power) * CHISQR_GAIN + CHISQR_SLACK;
    if (!(sums.x > 0 && sums.y * (1 + slack) > rules.power_thresh)) return;
    Record record = {.kind = OPENING, .pair = jobs[first_job + JOB].pair, .place = column};
    if (rules.opening) post(tally, records, record);

    record.kind = FIT;
    for (uint first = rules.first_center; first <= rules.last_center; first += 32) {
        for (uint centers = uneven_centers(curve, first, sums.z * (1 + slack), rules); centers != 0;) {
            const uint center = first + take_lowest(&centers);
            const float2 shape = shape_at(curve, beam, center, rules);
            const float tallest = shape.y + (shape.y + 1) * slack;
            if (!(tallest >= rules.gate)) continue;
            const float2 chisqrs = misfits(curve, beam, center, shape) * rules.spectra_per_point / CURVE_POINTS;
            record.first = figure(chisqrs.x, slack);
            record.second = figure(chisqrs.y, slack);
            record.extra = tallest >= rules.peak_thresh;
            if (lower(record.first) <= rules.chisqr_thresh && upper(record.second) >= rules.null_floor) {
                post(tally, records, record);
            }
        }
    }
}
