// How a work-group computes BATCH transforms of LENGTH points, with kernel exp(+2 pi i f n / LENGTH).
//
// ITEMS work-items share each transform, and each of them keeps POINTS values in registers. TRANSFORM is
// the transform that a work-item belongs to, and ITEM is its index there. Before and after transform(),
// its value j is point ITEM + j * ITEMS. In between come Stockham passes: butterflies in registers, with an
// exchange through local memory from one pass to the next. src/compute/opencl/codelet.rs generates the
// butterflies and transform() itself for each length.
//
// Constants: LENGTH, POINTS, BATCH;
//   INTERLEAVED: neighbouring work-items belong to neighbouring transforms, which suits a matrix's columns;
//   SPLIT_EXCHANGE: real and imaginary parts pass through local memory one after the other, which halves
//   the memory needed.

#define ITEMS (LENGTH / POINTS)
#define ITEM (INTERLEAVED ? THREAD / BATCH : THREAD % ITEMS)
#define TRANSFORM (INTERLEAVED ? THREAD % BATCH : THREAD / ITEMS)
#define EACH_POINT(j) UNROLLED for (uint j = 0; j < POINTS; j++)

// A gap after every POINTS values spreads a pass's stores over all banks.
#define PADDED(point) ((point) + (point) / POINTS)
#define SLOT(point) (PADDED(point) * (INTERLEAVED ? BATCH : 1))
#define EXCHANGE_SLOTS (ITEMS > 1 ? PADDED(LENGTH) * BATCH : 1)

#if SPLIT_EXCHANGE
typedef float Exchanged;
#else
typedef float2 Exchanged;
#endif

// Hands a pass's outputs to the work-items that need them next. `done` is the product of the
// radices before that pass.
INLINE void exchange(float2 *values, __local Exchanged *space, const uint done) {
    space += INTERLEAVED ? TRANSFORM : TRANSFORM * PADDED(LENGTH);
    __local Exchanged *out = space + SLOT(ITEM / done * done * POINTS + ITEM % done);
    __local const Exchanged *in = space + SLOT(ITEM);
    if (done > 1) barrier(CLK_LOCAL_MEM_FENCE);
#if SPLIT_EXCHANGE
    EACH_POINT(j) out[SLOT(j * done)] = values[j].x;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) values[j].x = in[SLOT(j * ITEMS)];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) out[SLOT(j * done)] = values[j].y;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) values[j].y = in[SLOT(j * ITEMS)];
#else
    EACH_POINT(j) out[SLOT(j * done)] = values[j];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_POINT(j) values[j] = in[SLOT(j * ITEMS)];
#endif
}

// The twiddle's phase for one of this work-item's butterflies.
#define TWIDDLE_PHASE(butterfly, done, radix) FRACTION((ITEM + (butterfly) * ITEMS) % (done), (done) * (radix))
