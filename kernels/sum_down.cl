// Sums runs of spectra into the points of a Gaussian's curve. gaussian.cl can do this itself, but a
// short FFT has too few bins to keep a device busy that way.
//
// In:  power[job][spectrum][column].
// Out: sums[job][point][column].
// A work-item is one point of one column.

KERNEL sum_down(SLICE,
                const uint spectrum_count, const uint length, const uint point_count,
                __global const float *power, __global float *sums) {
    const uint index = GROUP * THREADS + THREAD, run = spectrum_count / point_count;
    if (index >= point_count * length) return;
    power += (JOB * spectrum_count + index / length * run) * length + index % length;
    float sum = 0;
#pragma unroll 8
    for (uint spectrum = 0; spectrum < run; spectrum++) sum += power[spectrum * length];
    sums[JOB * point_count * length + index] = sum;
}
