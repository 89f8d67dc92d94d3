// Threads as fibers. Each warp runs as far ahead of the others as barriers allow, and the order of blocks, warps
// and lanes flips from one launch of a kernel to the next, so that a missing barrier changes the result.

#include <ucontext.h>

#include "emulator.h"

Index threadIdx, blockIdx, blockDim, gridDim;
int exchange;

namespace {

struct Fiber {
    void *place[5];
    ucontext_t start;
    bool has_started;
    Stop stop;
    std::vector<Work> copies;
} fibers[1024];

void *scheduler[5];
const Work *current;

// swapcontext makes a system call, which would take most of the time.
[[gnu::noinline]] void jump(void **place) { __builtin_longjmp(place, 1); }

void live() {
    for (;;) {
        (*current)();
        REQUIRE(copies_in_flight().empty());
        stop_at(Stop::End);
    }
}

[[gnu::noinline]] void start(Fiber &fiber) {
    constexpr size_t STACK = 1 << 16;
    fiber.has_started = true;
    getcontext(&fiber.start);
    fiber.start.uc_stack = {malloc(STACK), 0, STACK};
    makecontext(&fiber.start, live, 0);
    setcontext(&fiber.start);
}

[[gnu::noinline]] void resume(unsigned thread) {
    threadIdx.x = thread;
    if (__builtin_setjmp(scheduler)) return;
    fibers[threadIdx.x].has_started ? jump(fibers[threadIdx.x].place) : start(fibers[threadIdx.x]);
}

unsigned ordered(unsigned index, unsigned count, bool is_reversed) { return is_reversed ? count - 1 - index : index; }

Stop run_warp(unsigned first, bool is_reversed) {
    for (;;) {
        exchange ^= 1;
        for (unsigned lane = 0; lane < 32; lane++) resume(first + ordered(lane, 32, is_reversed));
        const Stop stop = fibers[first].stop;
        for (unsigned lane = 0; lane < 32; lane++) REQUIRE(fibers[first + lane].stop == stop);
        if (stop == Stop::Block || stop == Stop::End) return stop;
    }
}

} // namespace

void stop_at(Stop stop) {
    fibers[threadIdx.x].stop = stop;
    if (!__builtin_setjmp(fibers[threadIdx.x].place)) jump(scheduler);
}

std::vector<Work> &copies_in_flight() { return fibers[threadIdx.x].copies; }

void run_grid(Index grid, unsigned threads, bool is_reversed, const Work &kernel) {
    current = &kernel, gridDim = grid, blockDim = {threads, 1};
    for (unsigned count = 0, blocks = grid.x * grid.y, warps = threads / 32; count < blocks; count++) {
        const unsigned block = ordered(count, blocks, is_reversed);
        blockIdx = {block % grid.x, block / grid.x};
        for (Stop stop = Stop::Block; stop != Stop::End;) {
            stop = run_warp(32 * ordered(0, warps, is_reversed), is_reversed);
            for (unsigned warp = 1; warp < warps; warp++) {
                REQUIRE(run_warp(32 * ordered(warp, warps, is_reversed), is_reversed) == stop);
            }
        }
    }
}
