// Turns a recording's own bytes into one polarisation's samples. A work-item makes one sample.
//
// In: bytes[time][time_bytes]. A part's value is levels[256 * part + byte], and its byte is at `real_byte` or
//     `imaginary_byte`. The host makes the levels, with the code that it decodes with itself.
KERNEL cut_decode(const uint2 grid_offset,
                  __global const uchar *bytes, const uint time_bytes, const uint real_byte, const uint imaginary_byte,
                  __global const float *levels, const uint count, __global float2 *samples) {
    const uint time = GROUP * THREADS + THREAD;
    if (time >= count) return;
    bytes += time * time_bytes;
    samples[time] = (float2)(levels[bytes[real_byte]], levels[256 + bytes[imaginary_byte]]);
}
