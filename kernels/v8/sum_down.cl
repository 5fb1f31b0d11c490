// Sums runs of spectra into the points of the curves that Gaussians are fitted to. gaussian.cl can do this
// itself, but a short FFT has too few bins to keep a device busy that way.
//
// In:  power[job][spectrum][column].
// Out: sums[job][point][column].
// A work-item computes one point of one column.

KERNEL sum_down(const uint2 grid_offset,
                const uint spectrum_count, const uint fft_length, const uint point_count,
                __global const float *power, __global float *sums) {
    const uint index = GROUP * THREADS + THREAD, run = spectrum_count / point_count;
    if (index >= point_count * fft_length) return;
    power += (JOB * spectrum_count + index / fft_length * run) * fft_length + index % fft_length;
    float sum = 0;
#pragma unroll 8
    for (uint spectrum = 0; spectrum < run; spectrum++) sum += power[spectrum * fft_length];
    sums[JOB * point_count * fft_length + index] = sum;
}
