// Stands in for libcuda and for the little of NVML that names a card. The prototypes are NVIDIA's own.

#include <cuda.h>
#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "emulator.h"

struct CUstream_st {
    std::deque<Work> queue;
    size_t done = 0;
};

struct CUevent_st {
    CUstream stream = nullptr;
    size_t after = 0;
};

namespace {

constexpr size_t PAGE = 4096;

double setting(const char *name, double otherwise) { return getenv(name) ? atof(getenv(name)) : otherwise; }
bool is_named_by(const char *name, const std::string &kernel) { return getenv(name) && !kernel.find(getenv(name)); }

const int CAPABILITY = lround(10 * setting("EMULATED_GPU", 0));
const size_t MEMORY = setting("EMULATED_MEMORY", 8e9), DRY_ABOVE = setting("EMULATED_DRY_ABOVE", 1e15);

std::recursive_mutex turn;
thread_local bool is_current;
CUresult fault = CUDA_SUCCESS;
// By their start. Pinned memory is the host's.
typedef std::map<uintptr_t, size_t> Ranges;
Ranges allocated, pinned;
size_t used;

struct Report {
    // A stall is a wait that leaves the GPU with nothing to do.
    size_t peak, launches, stalls;

    ~Report() {
        FILE *file = getenv("EMULATED_REPORT") ? fopen(getenv("EMULATED_REPORT"), "w") : nullptr;
        if (!file) return;
        fprintf(file, R"({"peak": %zu, "launches": %zu, "stalls": %zu, "left": %zu})", peak, launches, stalls, used);
        fclose(file);
    }
} report;

bool holds(const Ranges &ranges, const void *address, size_t bytes) {
    auto range = ranges.upper_bound(uintptr_t(address));
    return range != ranges.begin() && (--range, uintptr_t(address) + bytes <= range->first + range->second);
}

void wait(CUstream stream, size_t until) {
    for (; stream->done < until; stream->done++, stream->queue.pop_front()) stream->queue.front()();
    report.stalls += stream->queue.empty();
}

size_t queued(CUstream stream) { return stream->done + stream->queue.size(); }

void enqueue(CUstream stream, Work work) {
    if (used <= DRY_ABOVE) stream->queue.push_back(work);
}

CUresult call(const Work &work) {
    const std::lock_guard lock(turn);
    REQUIRE(is_current);
    if (!fault) work();
    return fault;
}

template <class T, class Value> CUresult give(T *place, Value value) { return *place = T(value), CUDA_SUCCESS; }

size_t rounded(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

} // namespace

std::map<std::string, Kernel> &kernels() {
    static std::map<std::string, Kernel> known;
    return known;
}

int card;

bool has_context() { return is_current; }

void require_allocated(const void *address, size_t bytes) {
    const std::lock_guard lock(turn);
    REQUIRE(holds(allocated, address, bytes));
}

void launch(void *stream, Work work) {
    call([&] { report.launches++, enqueue(CUstream(stream), work); });
}

CUresult cuInit(unsigned) { return CAPABILITY ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE; }
CUresult cuDriverGetVersion(int *version) { return give(version, CUDA_VERSION); }
CUresult cuGetErrorString(CUresult, const char **text) { return give(text, "an emulated error"); }
CUresult cuDeviceGetCount(int *count) { return give(count, 2); }
CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice card) { return snprintf(id, size, "0:%d", card), CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceGetName(char *name, int size, CUdevice) { return strncpy(name, "Emulated GPU", size), CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) { return give(bytes, MEMORY); }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice own) { return card = own, give(context, &turn); }
CUresult cuCtxSetCurrent(CUcontext context) { return give(&is_current, context == CUcontext(&turn)); }
CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice) { return give(pool, &allocated); }
CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t) { return call([&] { REQUIRE(pool == CUmemoryPool(&allocated)); }); }

CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute attribute, void *) {
    return call([&] { REQUIRE(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD); });
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return give(value, CAPABILITY / 10);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return give(value, CAPABILITY % 10);
    REQUIRE(attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
    return give(value, 1);
}

CUresult cuStreamCreate(CUstream *stream, unsigned) { return call([&] { *stream = new CUstream_st; }); }
CUresult cuStreamSynchronize(CUstream stream) { return call([&] { wait(stream, queued(stream)); }); }
CUresult cuStreamDestroy(CUstream stream) { return call([&] { REQUIRE(stream->queue.empty()), delete stream; }); }
CUresult cuEventCreate(CUevent *event, unsigned) { return call([&] { *event = new CUevent_st; }); }
CUresult cuEventRecord(CUevent event, CUstream stream) { return call([&] { *event = {stream, queued(stream)}; }); }
CUresult cuEventDestroy(CUevent event) { return call([&] { delete event; }); }

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
    return call([&] { enqueue(stream, [place = *event] { wait(place.stream, place.after); }); });
}

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    return call([&] { REQUIRE(start->stream->done >= start->after && end->stream->done >= end->after), *milliseconds = 1; });
}

CUresult cuEventSynchronize(CUevent event) {
    return call([&] { event->stream ? wait(event->stream, event->after) : void(); });
}

// A block is full of NaN, and ends where a page that cannot be touched begins.
CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
    const std::lock_guard lock(turn);
    if (used + bytes > MEMORY) return CUDA_ERROR_OUT_OF_MEMORY;
    return call([&] {
        REQUIRE(bytes > 0);
        const size_t length = rounded(bytes, PAGE);
        char *start = (char *)mmap(nullptr, length + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
        REQUIRE(mprotect(start, length, PROT_READ | PROT_WRITE) == 0);
        *address = CUdeviceptr(start + length - rounded(bytes, 16));
        allocated[*address] = bytes;
        report.peak = std::max(report.peak, used += bytes);
        enqueue(stream, [=] { memset(start, 0xFF, length); });
    });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    return call([&] {
        const size_t bytes = allocated.at(address);
        used -= bytes;
        stream->queue.push_back([=] {
            REQUIRE(allocated.erase(address));
            munmap((char *)(address / PAGE * PAGE) - PAGE, rounded(bytes, PAGE) + 2 * PAGE);
        });
    });
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned) {
    return call([&] { pinned[uintptr_t(*address = calloc(bytes, 1))] = bytes; });
}

CUresult cuMemFreeHost(void *address) {
    return call([&] { REQUIRE(pinned.erase(uintptr_t(address))), free(address); });
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t bytes, CUstream stream) {
    return call([&] {
        require_allocated((void *)target, bytes);
        enqueue(stream, [=] { memset((void *)target, value, bytes); });
    });
}

// From memory that is not pinned, a copy would make the host wait.
CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void *source, size_t bytes, CUstream stream) {
    return call([&] {
        require_allocated((void *)target, bytes);
        enqueue(stream, [=] { REQUIRE(holds(pinned, source, bytes)), memcpy((void *)target, source, bytes); });
    });
}

CUresult cuMemcpyDtoHAsync(void *target, CUdeviceptr source, size_t bytes, CUstream stream) {
    return call([&] {
        require_allocated((void *)source, bytes);
        enqueue(stream, [=] { memcpy(target, (void *)source, bytes); });
    });
}

// A fatbin starts with its magic number, its version, the size of that header and the size of the rest.
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return call([&] { REQUIRE(uintptr_t(image) % 8 == 0 && *(uint32_t *)image == 0xBA55ED50), give(module, image); });
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    return call([&] {
        REQUIRE(memmem(module, 16 + ((uint64_t *)module)[1], name, strlen(name) + 1) && kernels().count(name));
        REQUIRE(CAPABILITY >= 80 || !strstr(name, "bf16"));
        give(function, &*kernels().find(name));
    });
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned threads_y,
                        unsigned threads_z, unsigned shared, CUstream stream, void **arguments, void **extra) {
    return call([&] {
        auto &[name, kernel] = *(std::pair<const std::string, Kernel> *)function;
        REQUIRE(x > 0 && x < 1u << 31 && y > 0 && y < 1 << 16 && z == 1 && shared == 0 && !extra);
        REQUIRE(threads > 0 && threads % 32 == 0 && threads <= kernel.most_threads && threads_y * threads_z == 1);
        const Work work = kernel.bind(arguments);
        if (is_named_by("EMULATED_FAULT", name)) fault = CUDA_ERROR_ILLEGAL_ADDRESS;
        if (is_named_by("EMULATED_IDLE", name)) return;
        const bool is_reversed = kernel.is_reversed ^= true;
        launch(stream, [=] { run_grid({x, y}, threads, is_reversed, work); });
    });
}

extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { return give(count, CAPABILITY > 0); }
int nvmlDeviceGetHandleByIndex_v2(unsigned, void **device) { return give(device, &turn); }
int nvmlDeviceGetHandleByPciBusId_v2(const char *, void **) { return 6; }
int nvmlDeviceGetName(void *, char *name, unsigned length) { return cuDeviceGetName(name, length, 0); }
int nvmlSystemGetDriverVersion(char *version, unsigned length) { return strncpy(version, "580.0", length), 0; }
}
