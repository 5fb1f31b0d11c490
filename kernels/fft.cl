// How a work-group shares BATCH transforms of LENGTH points, with kernel exp(+2 pi i f n / LENGTH).
//
// Each transform has LANES work-items, and each of those keeps POINTS values in registers. Before and
// after transform(), value j of a lane is point LANE + j * LANES. In between come Stockham passes:
// butterflies in registers, with an exchange through local memory from one pass to the next. The
// butterflies and transform() itself are generated for each length.
//
// Constants: LENGTH, POINTS, BATCH;
//   ACROSS: neighbouring work-items belong to neighbouring transforms, as when those are columns;
//   SPLIT_EXCHANGE: real and imaginary parts take turns in local memory, which halves its size.

#define LANES (LENGTH / POINTS)
#define LANE (ACROSS ? THREAD / BATCH : THREAD % LANES)
#define TRANSFORM (ACROSS ? THREAD % BATCH : THREAD / LANES)
#define EACH_POINT(j) UNROLLED for (uint j = 0; j < POINTS; j++)

// A gap after every POINTS values spreads a pass's stores over all banks.
#define PADDED(point) ((point) + (point) / POINTS)
#define SLOT(point) (PADDED(point) * (ACROSS ? BATCH : 1))
#define EXCHANGE_SLOTS (LANES > 1 ? PADDED(LENGTH) * BATCH : 1)

#if SPLIT_EXCHANGE
typedef float Exchanged;
#else
typedef float2 Exchanged;
#endif

// Hands a pass's outputs to the lanes that need them next. `done` is the product of the radices
// before that pass.
INLINE void exchange(float2 *values, __local Exchanged *space, const uint done) {
    space += ACROSS ? TRANSFORM : TRANSFORM * PADDED(LENGTH);
    __local Exchanged *out = space + SLOT(LANE / done * done * POINTS + LANE % done);
    __local const Exchanged *in = space + SLOT(LANE);
    if (done > 1) barrier(CLK_LOCAL_MEM_FENCE);
#if SPLIT_EXCHANGE
    EACH_POINT(j) out[SLOT(j * done)] = values[j].x;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) values[j].x = in[SLOT(j * LANES)];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) out[SLOT(j * done)] = values[j].y;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) values[j].y = in[SLOT(j * LANES)];
#else
    EACH_POINT(j) out[SLOT(j * done)] = values[j];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) values[j] = in[SLOT(j * LANES)];
#endif
}

// The twiddle's phase for one of this lane's butterflies.
#define TWIDDLE_PHASE(butterfly, done, radix) FRACTION((LANE + (butterfly) * LANES) % (done), (done) * (radix))
