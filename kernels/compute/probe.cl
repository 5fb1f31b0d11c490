// Builds only on a device that has BYTES of local memory. It is never run.

__kernel void probe(__global uint *indices) {
    __local uchar space[BYTES];
    space[indices[get_local_id(0)]] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    indices[get_local_id(0)] = space[indices[0]];
}
