// A compiler accepts this only if its device has the instruction.

__kernel void probe(__global uint *values) {
    uint highest = values[0];
    asm("max.u16x2 %0, %0, %1;" : "+r"(highest) : "r"(values[1]));
    values[0] = highest;
}
