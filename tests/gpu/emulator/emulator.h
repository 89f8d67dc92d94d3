// A GPU in ordinary C++, behind stand-ins for NVIDIA's libraries. It is strict where a real one may forgive.
//
// Its settings are environment variables:
//   EMULATED_GPU        the compute capability, such as 7.5; without it the driver finds no GPU
//   EMULATED_MEMORY     its bytes
//   EMULATED_IDLE       kernels whose names start with this do nothing
//   EMULATED_FAULT      kernels whose names start with this make every later call fail
//   EMULATED_DRY_ABOVE  while more bytes than this are in use, work is checked and counted but not done
//   EMULATED_REPORT     a file for the counts, as JSON
#pragma once

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#define REQUIRE(rule) \
    ((rule) ? void() : (fprintf(stderr, "%s:%d: the emulator requires %s\n", __FILE__, __LINE__, #rule), abort()))

inline float from_bf16(uint16_t bits) {
    const uint32_t wide = uint32_t(bits) << 16;
    return *(const float *)&wide;
}

inline uint16_t to_bf16(float value) {
    const uint32_t bits = *(const uint32_t *)&value;
    return std::isnan(value) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

inline float from_fp16(uint16_t bits) { return *(const _Float16 *)&bits; }

inline uint16_t to_fp16(float value) {
    const _Float16 narrow = value;
    return *(const uint16_t *)&narrow;
}

typedef std::function<void()> Work;

// threads.cpp

struct Index {
    unsigned x, y;
};
extern Index threadIdx, blockIdx, blockDim, gridDim;

// Where a thread stands when it lets others run. All lanes of a warp must stand at the same.
enum class Stop { Shuffle, LoadMatrices, Multiply, Warp, Block, End };

void stop_at(Stop stop);
// Which of two buffers lanes may write before they stop, and read after.
extern int exchange;
// This thread's copies to shared memory that it has not waited for.
std::vector<Work> &copies_in_flight();
void run_grid(Index grid, unsigned threads, bool is_reversed, const Work &kernel);

// driver.cpp

struct Kernel {
    unsigned most_threads;
    // Copies the arguments of a launch.
    std::function<Work(void **)> bind;
    bool is_reversed = false;
};
std::map<std::string, Kernel> &kernels();

// The one whose context this process has.
extern int card;
bool has_context();
// Requires that so many bytes from `address` lie in one allocation.
void require_allocated(const void *address, size_t bytes);
// Work is done only when the host waits for it, which is as late as a GPU may do it.
void launch(void *stream, Work work);
