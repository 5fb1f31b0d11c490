// What every kernel uses: jobs, the outbox for candidates, and complex arithmetic.
//
// A launch covers several pairs of one FFT length, one "job" each, along its second dimension.
//
// Loops over global memory take LOADS_AT_ONCE values in straight code. NVIDIA's compiler keeps the exits
// of a loop that it unrolls, and so waits for each value before it asks for the next.
//
// Constants: THREADS in a work-group, NATIVE_MATH, the kinds of record, and the tolerances.

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void

#define THREAD ((uint)get_local_id(0))

// The host cuts a launch that would take too long into slices. Each is told where it starts.
#define SLICE const uint2 slice
#define GROUP (slice.x + (uint)get_group_id(0))
#define JOB (slice.y + (uint)get_group_id(1))

typedef struct {
    ulong chirp;  // the phase at sample n is chirp * n^2, in 2^-64 turn
    uint pair;
    uint unused;
} Job;

// The counts go on past the capacity, which is how the host learns of a flood.
typedef struct {
    uint capacity;  // of the records, and of the survivors
    uint records;
    uint survivors;  // of the pulse sieve's latest launch
    uint most_survivors[MAX_LENGTHS];  // of any one launch, for each FFT length
} Tally;

// A figure is a value in x and its error bound in y.
typedef struct {
    float2 first, second;
    uint kind, pair;
    uint place;  // a spectrum, or a column of the powers
    uint window;
    uint extra;  // a pulse's period, or whether a Gaussian may be tall enough to report
    uint peak;   // a spike's column, or a fit's centre
} Record;

#define OUTBOX volatile __global Tally *tally, __global Record *records

INLINE void post(OUTBOX, const Record record) {
    if (tally->records > tally->capacity) return;
    const uint index = atomic_inc(&tally->records);
    if (index < tally->capacity) records[index] = record;
}

INLINE float2 figure(const float value, const float tolerance) { return (float2)(value, value * tolerance); }
INLINE float upper(const float2 figure) { return figure.x + figure.y; }
INLINE float lower(const float2 figure) { return figure.x - figure.y; }

// The relative error allowed in a bin of this mean power.
INLINE float tolerance_of(const float mean, const float typical_power) {
    return fmin(BASE_TOLERANCE + SPREAD_TOLERANCE * sqrt(typical_power / fmax(mean, FLT_MIN)), MAX_TOLERANCE);
}

INLINE uint lowest_bit(const uint bits) { return 31 - clz(bits & -bits); }

// Dividing by the result is a shift.
INLINE uint known_power_of_two(const uint value) { return 1 << (31 - clz(value)); }

INLINE float2 multiply(const float2 a, const float2 b) {
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

INLINE float power_of(const float2 a) { return a.x * a.x + a.y * a.y; }
INLINE float2 times_i(const float2 a) { return (float2)(-a.y, a.x); }

// The point on the unit circle at phase * 2^-32 turns, to within 5e-7.
INLINE float2 turn(const uint phase) {
    const float radians_per_unit = 2 * M_PI_F / 4294967296.0f;
#if NATIVE_MATH
    const float angle = (float)as_int(phase) * radians_per_unit;
    return (float2)(native_cos(angle), native_sin(angle));
#else
    // Taylor series about the nearest half turn. OpenCL promises nothing about native_sin, and sinpi
    // pays for a range reduction that the wrapping phase has already done.
    const uint half_turn = (phase + 0x40000000u) & 0x80000000u;
    const float x = (float)as_int(phase ^ half_turn) * radians_per_unit, y = x * x;
    const float cosine = 1 + y * (-1 / 2.0f + y * (1 / 24.0f + y * (-1 / 720.0f + y * (1 / 40320.0f
        + y * (-1 / 3628800.0f + y * (1 / 479001600.0f))))));
    const float sine = x + x * y * (-1 / 6.0f + y * (1 / 120.0f + y * (-1 / 5040.0f
        + y * (1 / 362880.0f + y * (-1 / 39916800.0f)))));
    return as_float2(as_uint2((float2)(cosine, sine)) ^ half_turn);
#endif
}

// The phase of count / whole turns. `whole` is a power of two, from 2 up.
#define FRACTION(count, whole) ((uint)(count) * (0x80000000u / (whole) * 2))

// For values of 1 and more. NVIDIA's native_recip spends four instructions on far smaller ones.
INLINE float reciprocal(float value) {
#if NATIVE_MATH && defined(__NV_CL_C_VERSION)
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return 1 / value;
#endif
}
