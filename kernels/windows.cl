// What the searches of windows share: where a window lies, and the periods at which it is folded.

typedef struct {
    uint fft_length, spectrum_count;
    uint length, advance, count;
    float typical_power;
} Windows;

// A window's first power in one column. The next is fft_length further on.
INLINE __global const float *window_of(__global const float *power, const Windows windows, const uint job,
                                       const uint window, const uint column) {
    const uint start = min(window * windows.advance, windows.spectrum_count - windows.length);
    return power + (job * windows.spectrum_count + start) * windows.fft_length + column;
}

// Periods are tried with 3, 4 and then 5 slices, each from its longest span down.
typedef struct {
    uint counts[3], longest_spans[3];
    uint halvings;
} Periods;

typedef struct {
    uint slices, span;
} Period;

INLINE Period period_at(const Periods periods, uint place) {
    if (place < periods.counts[0]) return (Period){3, periods.longest_spans[0] - place};
    place -= periods.counts[0];
    if (place < periods.counts[1]) return (Period){4, periods.longest_spans[1] - place};
    return (Period){5, periods.longest_spans[2] - (place - periods.counts[1])};
}

INLINE uint fold_length(const Period period) { return period.span / (period.slices - 1); }

// Where a slice starts: its multiple of the period, rounded.
#define SLICE_OFFSET(slices, span, slice) ((2 * (slice) * (span) + (slices) - 1) / (2 * ((slices) - 1)))

// A period that the sieve could not rule out in one column.
typedef struct {
    uint job, window, column, period;
} Survivor;
