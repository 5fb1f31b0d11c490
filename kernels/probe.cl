// Builds only on a device that has BYTES of local memory. It is never run.

__kernel void probe(__global uint *places) {
    __local uchar space[BYTES];
    space[places[get_local_id(0)]] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    places[get_local_id(0)] = space[places[0]];
}
