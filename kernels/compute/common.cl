// What every kernel starts with: its position in the grid, and complex arithmetic.
//
// A kernel runs on a grid of work-groups by jobs. Jobs are independent pieces of work of the same
// size, such as one FFT length at several chirp rates.
//
// Several kernels load a batch of values from global memory in straight-line code (LOADS_AT_ONCE) before
// they use any. NVIDIA's compiler keeps the exits of a loop that it unrolls, and so would wait for each
// value before it asks for the next.
//
// Constants: THREADS, the work-items in a work-group; NATIVE_MATH, whether native_sin and the like are
// accurate enough on this device; CUTS_LOOPS, whether its driver ends long loops early.

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")

// Intel's compiler for CPUs computes some kernels wrongly if it puts several work-items in one vector, and others if it
// unrolls a loop that has a barrier in it.
#ifdef cl_intel_vec_len_hint
#define UNROLLED_WITH_BARRIERS _Pragma("unroll 1")
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1), intel_vec_len_hint(1))) void
#else
#define UNROLLED_WITH_BARRIERS UNROLLED
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#endif

#define THREAD ((uint)get_local_id(0))

// The host splits a grid that would take too long into several launches. So every kernel's first
// parameter is `const uint2 grid_offset`, the work-group and the job at which this launch starts.
#define GROUP (grid_offset.x + (uint)get_group_id(0))
#define JOB (grid_offset.y + (uint)get_group_id(1))

// The index of the lowest bit that is set.
INLINE uint lowest_bit(const uint bits) { return 31 - clz(bits & -bits); }

// Returns a power of two unchanged, but in a form that lets the compiler divide by it with a shift.
INLINE uint known_power_of_two(const uint value) { return 1 << (31 - clz(value)); }

INLINE float2 multiply(const float2 a, const float2 b) {
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

INLINE float power_of(const float2 a) { return a.x * a.x + a.y * a.y; }
INLINE float2 times_i(const float2 a) { return (float2)(-a.y, a.x); }

// The point on the unit circle at phase * 2^-32 turns, to within 5e-7.
INLINE float2 phasor(const uint phase) {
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

// 1 / value, for values of 1 and more. NVIDIA's native_recip spends four instructions on handling far
// smaller ones.
INLINE float reciprocal(float value) {
#if NATIVE_MATH && defined(__NV_CL_C_VERSION)
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return 1 / value;
#endif
}

// Two floats as halves in one word. That keeps 11 bits of each, from 6e-5 to 65504.
INLINE uint to_halves(const float2 values) {
    uint word;
    vstore_half2(values, 0, (__private half *)&word);
    return word;
}

INLINE float2 from_halves(const uint word) { return vload_half2(0, (__private const half *)&word); }

// A square root that is good to a few units in the last place.
INLINE float square_root(const float value) {
#if NATIVE_MATH
    return native_sqrt(value);
#else
    return sqrt(value);
#endif
}
