// An OpenCL library that passes every call on to the real one, but shows its devices as GPUs and has
// the fault that $FAULT names:
//
//   launch, allocation        the call fails
//   drop, distort, misplace   each record of kind $FAULT_KIND is dropped, has an estimate that is 1% too high,
//                             or refers to a place that does not exist
//   fade                      each 32-bit word that is read from the device is a tenth too low
//   narrow, starved           a launch of over $FAULT_THREADS work-items in a group is refused as too large, or for
//                             lack of resources as NVIDIA's driver does
//   whole                     devices stay CPUs and offer no partition, and asking for one crashes
//   twice                     the platform is listed twice, with its device at the same PCI address
//   old                       the platform is listed twice, and the first one's device has OpenCL 1.1
//
// The fault skips its first $FAULT_FROM chances to happen. Then it happens $FAULT_TIMES times, or for good.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum { DEVICE_TYPE = 0x1000, VERSION = 0x102f, EXTENSIONS = 0x1030, PARTITIONS = 0x1044, PCI_ADDRESS = 0x410f };
enum { KERNEL_GROUP_SIZE = 0x11b0, TYPE_GPU = 4 };
enum { ALLOCATION_FAILURE = -4, OUT_OF_RESOURCES = -5, INVALID_GROUP_SIZE = -54 };

// The structures of kernels/v8/candidates.cl. A test in src/v8/screen/opencl/kernels.rs checks their fields.
typedef uint32_t uint;
typedef struct {
    float value, error;
} Estimate;
typedef struct {
    Estimate estimate, second_estimate;
    uint kind, pair, index, window, detail, peak;
} Record;
typedef struct {
    uint capacity, records, survivors, cut_short, most_survivors[18];
} ListCounts;

// Each worker's buffers. Its counts are known by their size, and its records are made straight after them.
static struct {
    void *counts, *records;
} workers[256];
static int worker_count;

int clEnqueueWriteBuffer(void *, void *, uint32_t, size_t, size_t, void *, uint32_t, void *, void *);

static long setting(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

// Whether this fault is to happen at this chance.
static int strikes(const char *fault) {
    static atomic_long chances;
    if (!getenv("FAULT") || strcmp(getenv("FAULT"), fault) != 0) return 0;
    const long since = chances++ - setting("FAULT_FROM", 0);
    return since >= 0 && since < setting("FAULT_TIMES", INT32_MAX);
}

static int answer(const void *content, size_t size, void *value, size_t *written) {
    if (value) memcpy(value, content, size);
    if (written) *written = size;
    return 0;
}

int clGetPlatformIDs(uint32_t room, void **platforms, uint32_t *count) {
    const int status = REAL(clGetPlatformIDs)(room, platforms, count);
    if (!strikes("twice") && !strikes("old")) return status;
    if (count) *count = 2;
    if (platforms) platforms[1] = platforms[0];
    return status;
}

int clCreateSubDevices(void *device, void *properties, uint32_t room, void *parts, uint32_t *count) {
    if (strikes("whole")) abort();
    return REAL(clCreateSubDevices)(device, properties, room, parts, count);
}

int clGetKernelWorkGroupInfo(void *kernel, void *device, uint32_t name, size_t size, void *value, size_t *written) {
    const size_t threads = setting("FAULT_THREADS", 0);
    if (name == KERNEL_GROUP_SIZE && threads) return answer(&threads, sizeof threads, value, written);
    return REAL(clGetKernelWorkGroupInfo)(kernel, device, name, size, value, written);
}

int clGetDeviceInfo(void *device, uint32_t name, size_t size, void *value, size_t *written) {
    static const char old_version[] = "OpenCL 1.1 Mesa", extensions[] = "cl_khr_pci_bus_info";
    static const uint32_t address[4] = {0, 3, 0, 0};
    static const intptr_t none = 0;
    // A device is asked for its version twice: for the size, and then for the text.
    static int versions_asked;
    if (name == VERSION && strikes("old") && versions_asked++ % 4 < 2) {
        return answer(old_version, sizeof old_version, value, written);
    }
    if (name == EXTENSIONS && strikes("twice")) return answer(extensions, sizeof extensions, value, written);
    if (name == PCI_ADDRESS) return answer(address, sizeof address, value, written);
    if (name == PARTITIONS && strikes("whole")) return answer(&none, sizeof none, value, written);
    const int status = REAL(clGetDeviceInfo)(device, name, size, value, written);
    if (name == DEVICE_TYPE && value && !strikes("whole")) *(uint64_t *)value = TYPE_GPU;
    return status;
}

void *clCreateBuffer(void *context, uint64_t flags, size_t size, void *host, int *status) {
    if (strikes("allocation")) {
        *status = ALLOCATION_FAILURE;
        return NULL;
    }
    void *buffer = REAL(clCreateBuffer)(context, flags, size, host, status);
    if (size == sizeof(ListCounts)) workers[worker_count].counts = buffer;
    else if (workers[worker_count].counts) workers[worker_count++].records = buffer;
    return buffer;
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, uint32_t dimensions, void *offset, void *global, void *local,
                           uint32_t waits, void *wait_list, void *event) {
    const int is_too_large = *(size_t *)local > setting("FAULT_THREADS", 0);
    if (is_too_large && strikes("narrow")) return INVALID_GROUP_SIZE;
    if (strikes("launch") || (is_too_large && strikes("starved"))) return OUT_OF_RESOURCES;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
}

// Applies the fault to a list of records, and returns how many records are left.
static uint32_t spoil(Record *records, uint32_t count) {
    uint32_t kept = 0;
    for (Record *record = records; record < records + count; record++) {
        const int is_chosen = record->kind == setting("FAULT_KIND", -1);
        if (is_chosen && strikes("distort")) record->estimate.value *= 1.01f;
        if (is_chosen && strikes("misplace")) record->index = UINT32_MAX;
        if (!is_chosen || !strikes("drop")) records[kept++] = *record;
    }
    return kept;
}

// The records are spoilt on the device, when the host reads their count.
int clEnqueueReadBuffer(void *queue, void *buffer, uint32_t blocking, size_t offset, size_t size, void *out,
                        uint32_t waits, void *wait_list, void *event) {
    const int status = REAL(clEnqueueReadBuffer)(queue, buffer, blocking, offset, size, out, waits, wait_list, event);
    if (strikes("fade")) {
        for (uint *word = out; word < (uint *)out + size / sizeof(uint); word++) *word -= *word / 10;
    }
    ListCounts *counts = out;
    if (size != sizeof(ListCounts) || counts->records == 0 || counts->records > counts->capacity) return status;
    int own = worker_count - 1;
    while (workers[own].counts != buffer) own--;
    const size_t bytes = counts->records * sizeof(Record);
    Record *records = malloc(bytes);
    REAL(clEnqueueReadBuffer)(queue, workers[own].records, 1, 0, bytes, records, 0, NULL, NULL);
    counts->records = spoil(records, counts->records);
    clEnqueueWriteBuffer(queue, workers[own].records, 1, 0, bytes, records, 0, NULL, NULL);
    free(records);
    return status;
}
