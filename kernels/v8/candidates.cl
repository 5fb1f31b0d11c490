// How version 8's kernels learn which pairs to screen, and how they list candidates for the host.
//
// A launch screens several pairs of one FFT length, one in each job. Powers are stored as
// power[job][spectrum][column], so a column holds one bin's powers through time. Columns need not be in the
// order of their bins (see rows.cl), and the host converts them.
//
// src/v8/screen/opencl/records.rs has the host's side of these structures.
//
// Constants: MAX_LENGTHS, ROUGH, the kinds of record, and the tolerances of src/v8/screen/bounds.rs.

// The pair that one job screens.
typedef struct {
    ulong chirp_phase;  // the phase at sample n is chirp_phase * n^2, in 2^-64 turn
    uint pair;
    uint first_spectrum;  // 0, unless the job is for a single spectrum
} PairJob;

// The lengths of the lists that kernels append to. They count on past the capacity, which is how the host
// learns of a flood.
typedef struct {
    uint capacity;  // of the list of records, and also of the list of survivors
    uint records;
    uint survivors;  // from the pulse sieve's latest run
    uint cut_short;  // see check_loops()
    uint most_survivors[MAX_LENGTHS];  // from any one run of the sieve, for each FFT length
} ListCounts;

// A driver that CUTS_LOOPS gives each loop only one turn, once a work-item has made too many. A kernel whose loops can
// be that long calls this as it ends, so that the host learns of it.
INLINE void check_loops(volatile __global ListCounts *counts) {
#if CUTS_LOOPS
    uint turns = 0;
    for (uint ones = 0; ones < counts->capacity; ones = 2 * ones + 1) turns++;
    if (turns < 2) atomic_or(&counts->cut_short, 1);
#endif
}

// Powers that come from the coarse grid are ROUGH: they are stored as halves, and have wider tolerances.
#if ROUGH
#define POWER_AT(power, index) vload_half(index, (__global const half *)(power))
#define FOUR_POWERS_AT(power, index) vloada_half4(index, (__global const half *)(power))
#define POWERS_FROM(power, index) ((__global const float *)((__global const ushort *)(power) + (index)))
#else
#define POWER_AT(power, index) (power)[index]
#define FOUR_POWERS_AT(power, index) ((__global const float4 *)(power))[index]
#define POWERS_FROM(power, index) ((power) + (index))
#endif

// A value in x, and the bound on its error in y.
typedef float2 Estimate;

INLINE Estimate estimate(const float value, const float tolerance) { return (float2)(value, value * tolerance); }
INLINE float upper(const Estimate of) { return of.x + of.y; }
INLINE float lower(const Estimate of) { return of.x - of.y; }

// The relative error allowed in a bin of this mean power.
INLINE float tolerance_of(const float mean, const float typical_power) {
    return fmin(BASE_TOLERANCE + SPREAD_TOLERANCE * sqrt(typical_power / fmax(mean, FLT_MIN)), MAX_TOLERANCE);
}

// A candidate. Kernels make one only with the functions below, which say what each kind keeps in the
// fields. A field that a kind does not use is 0.
typedef struct {
    Estimate estimate, second_estimate;
    uint kind, pair;
    uint index;  // a spectrum or a column
    uint window;
    uint detail;
    uint peak;  // where within the spectrum or column the signal is strongest
} Record;

INLINE Record spike_record(const uint pair, const uint spectrum, const Estimate power, const uint column) {
    return (Record){.kind = SPIKE, .pair = pair, .index = spectrum, .estimate = power, .peak = column};
}

INLINE Record autocorr_record(const uint pair, const uint spectrum, const Estimate power) {
    return (Record){.kind = AUTOCORR, .pair = pair, .index = spectrum, .estimate = power};
}

// A padded spectrum with a point that is too strong for the coarse grid's margins.
INLINE Record strong_record(const uint coarse_job, const uint spectrum) {
    return (Record){.kind = STRONG, .pair = coarse_job, .index = spectrum};
}

// A column with a point so high that the search's first Gaussian fit may be made there.
INLINE Record first_fit_record(const uint pair, const uint column) {
    return (Record){.kind = FIRST_FIT, .pair = pair, .index = column};
}

// A Gaussian fit. `is_tall` says that its peak may pass the threshold for reporting.
INLINE Record fit_record(const uint pair, const uint column, const uint center, const Estimate chisqr,
                         const Estimate null_chisqr, const bool is_tall) {
    return (Record){.kind = FIT, .pair = pair, .index = column, .peak = center,
                    .estimate = chisqr, .second_estimate = null_chisqr, .detail = is_tall};
}

// A window that may hold a triplet, with the power of its highest sample.
INLINE Record triplet_record(const uint pair, const uint column, const uint window, const Estimate power) {
    return (Record){.kind = TRIPLET, .pair = pair, .index = column, .window = window, .estimate = power};
}

// The highest score, and the highest excess over the reporting level, among a window's folds at one period.
INLINE Record folds_record(const uint pair, const uint column, const uint window, const uint period,
                           const Estimate score, const Estimate excess) {
    return (Record){.kind = FOLDS, .pair = pair, .index = column, .window = window,
                    .detail = period, .estimate = score, .second_estimate = excess};
}

INLINE void list_candidate(volatile __global ListCounts *counts, __global Record *records, const Record record) {
    // In a flood the count must not wrap round. OpenCL 1.2 has no atomic load.
    if (atomic_or(&counts->records, 0) > counts->capacity) return;
    const uint index = atomic_inc(&counts->records);
    if (index < counts->capacity) records[index] = record;
}
