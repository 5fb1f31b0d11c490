// An OpenCL library that passes every call on to the real one, but shows its devices as GPUs and has
// the fault that $FAULT names:
//
//   launch, allocation    the call fails
//   drop, distort, name   each record of kind $FAULT_KIND is dropped, is 1% too high, or names no place
//
// The fault starts at its $FAULT_FROM-th chance, and strikes $FAULT_TIMES times, or for good.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum { DEVICE_TYPE = 0x1000, TYPE_GPU = 4, ALLOCATION_FAILURE = -4, OUT_OF_RESOURCES = -5 };

// As in kernels/common.cl.
typedef struct {
    float first[2], second[2];
    uint32_t kind, pair, place, window, extra, unused;
} Record;
typedef struct {
    uint32_t capacity, records, survivors[19];
} Tally;

// Each queue's tally, and the buffer for its records, which is made straight after it.
static struct {
    void *tally, *records;
} outboxes[256];
static int outbox_count;

int clEnqueueWriteBuffer(void *, void *, uint32_t, size_t, size_t, void *, uint32_t, void *, void *);

static long setting(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

static int strikes(const char *fault) {
    static atomic_long chances;
    if (!getenv("FAULT") || strcmp(getenv("FAULT"), fault) != 0) return 0;
    const long since = chances++ - setting("FAULT_FROM", 0);
    return since >= 0 && since < setting("FAULT_TIMES", INT32_MAX);
}

int clGetDeviceInfo(void *device, uint32_t name, size_t size, void *value, size_t *written) {
    const int status = REAL(clGetDeviceInfo)(device, name, size, value, written);
    if (name == DEVICE_TYPE && value) *(uint64_t *)value = TYPE_GPU;
    return status;
}

void *clCreateBuffer(void *context, uint64_t flags, size_t size, void *host, int *status) {
    if (strikes("allocation")) {
        *status = ALLOCATION_FAILURE;
        return NULL;
    }
    void *buffer = REAL(clCreateBuffer)(context, flags, size, host, status);
    if (size == sizeof(Tally)) outboxes[outbox_count].tally = buffer;
    else if (outboxes[outbox_count].tally) outboxes[outbox_count++].records = buffer;
    return buffer;
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, uint32_t dimensions, void *offset, void *global, void *local,
                           uint32_t waits, void *wait_list, void *event) {
    if (strikes("launch")) return OUT_OF_RESOURCES;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
}

// Gives how many are left.
static uint32_t spoil(Record *records, uint32_t count) {
    uint32_t kept = 0;
    for (Record *record = records; record < records + count; record++) {
        const int is_chosen = record->kind == setting("FAULT_KIND", -1);
        if (is_chosen && strikes("distort")) record->first[0] *= 1.01f;
        if (is_chosen && strikes("name")) record->place = UINT32_MAX;
        if (!is_chosen || !strikes("drop")) records[kept++] = *record;
    }
    return kept;
}

// The records are spoilt on the device, as their tally is read.
int clEnqueueReadBuffer(void *queue, void *buffer, uint32_t blocking, size_t offset, size_t size, void *out,
                        uint32_t waits, void *wait_list, void *event) {
    const int status = REAL(clEnqueueReadBuffer)(queue, buffer, blocking, offset, size, out, waits, wait_list, event);
    Tally *tally = out;
    if (size != sizeof(Tally) || tally->records == 0 || tally->records > tally->capacity) return status;
    int own = outbox_count - 1;
    while (outboxes[own].tally != buffer) own--;
    const size_t bytes = tally->records * sizeof(Record);
    Record *records = malloc(bytes);
    REAL(clEnqueueReadBuffer)(queue, outboxes[own].records, 1, 0, bytes, records, 0, NULL, NULL);
    tally->records = spoil(records, tally->records);
    clEnqueueWriteBuffer(queue, outboxes[own].records, 1, 0, bytes, records, 0, NULL, NULL);
    free(records);
    return status;
}
