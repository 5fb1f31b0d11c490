// What the triplet and pulse searches share: where a window lies, and the periods at which it is folded.
// A window is a run of spectra, and its samples are their powers in one column.

// The overlapping windows of one FFT length.
typedef struct {
    uint fft_length, spectrum_count;
    uint length, advance, count;  // spectra in a window, spectra from one to the next, and windows
    float typical_power;          // the mean power of all bins
} Windows;

// The address of a window's first sample in one column. Its samples are fft_length apart.
INLINE __global const float *window_of(__global const float *power, const Windows windows, const uint job,
                                       const uint window, const uint column) {
    const uint start = min(window * windows.advance, windows.spectrum_count - windows.length);
    return POWERS_FROM(power, (job * windows.spectrum_count + start) * windows.fft_length + column);
}

// A fold adds 3, 4 or 5 slices of a window, of which the first and the last start `span` samples apart.
// Periods are numbered through 3, 4 and then 5 slices, each from its longest span down.
typedef struct {
    uint counts[3], longest_spans[3];  // [slices - 3]
    uint halvings;                     // how often each fold is folded in half again
} Periods;

typedef struct {
    uint slices, span;
} Period;

INLINE Period period_at(const Periods periods, uint index) {
    if (index < periods.counts[0]) return (Period){3, periods.longest_spans[0] - index};
    index -= periods.counts[0];
    if (index < periods.counts[1]) return (Period){4, periods.longest_spans[1] - index};
    return (Period){5, periods.longest_spans[2] - (index - periods.counts[1])};
}

INLINE uint fold_length(const Period period) { return period.span / (period.slices - 1); }

// Where a slice starts: its multiple of the period, rounded.
#define SLICE_OFFSET(slices, span, slice) ((2 * (slice) * (span) + (slices) - 1) / (2 * ((slices) - 1)))

// A period that the sieve could not rule out in one window of one column.
typedef struct {
    uint job, window, column, period;
} Survivor;
