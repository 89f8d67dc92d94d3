// The real kernels, over C++ in the place of instructions.cuh. Compiled once for each FORMAT.
// The layouts are those of the PTX ISA, under "Matrix Fragments for mma.m16n8k8" and "mma.m16n8k16", and "ldmatrix".

#include <algorithm>

#include "emulator.h"

#define DEVICE inline
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define QUOTED(text) #text
#define SPELT(text) QUOTED(text)
#define IN_PAIRS(threads) threads
#define KERNEL(name, threads, ...)                                           \
    void name(__VA_ARGS__);                                                  \
    const bool name##_is_known = enlist(#name "_" SPELT(FORMAT), threads, name); \
    void name(__VA_ARGS__)

namespace {

using std::isfinite, std::min;

template <class... Parameters> bool enlist(const char *name, unsigned threads, void (*kernel)(Parameters...)) {
    const auto bind = [=](void **places) -> Work {
        const auto next = [&] { return REQUIRE(*places != nullptr), *places++; };
        const std::tuple<Parameters...> arguments{*(Parameters *)next()...};
        REQUIRE(*places == nullptr);
        return [=] { std::apply(kernel, arguments); };
    };
    return kernels().insert({name, {threads, bind}}).second;
}

struct __align__(16) float4 {
    float x, y, z, w;
};
struct __align__(16) uint4 {
    uint32_t x, y, z, w;
};

int lane() { return threadIdx.x % 32; }
float rsqrtf(float value) { return 1 / sqrtf(value); }
float exp2_fast(float power) { return exp2f(power); }
void __syncthreads() { stop_at(Stop::Block); }
void __syncwarp() { stop_at(Stop::Warp); }

float __shfl_xor_sync(unsigned mask, float value, int distance) {
    static float both[2][32];
    float *values = both[exchange];
    REQUIRE(mask == 0xFFFFFFFF);
    values[lane()] = value;
    stop_at(Stop::Shuffle);
    return values[lane() ^ distance];
}

#ifndef FORMAT_f32

// As build.rs has it: bf16 is compiled for Ampere, and fp16 for Turing.
#ifdef FORMAT_bf16
#define AMPERE 1
float widen(uint16_t bits) { return from_bf16(bits); }
uint32_t pack(float low, float high) { return to_bf16(low) | uint32_t(to_bf16(high)) << 16; }
#else
#define AMPERE 0
float widen(uint16_t bits) { return from_fp16(bits); }
uint32_t pack(float low, float high) { return to_fp16(low) | uint32_t(to_fp16(high)) << 16; }
#endif

template <int K> void multiply(float (&sums)[4], const uint32_t *a, const uint32_t *b) {
    static float lefts[2][16][K], rights[2][8][K];
    auto &left = lefts[exchange];
    auto &right = rights[exchange];
    const int group = lane() >> 2, within = lane() % 4;
    const auto element = [](const uint32_t *registers, int i) { return widen(registers[i / 2] >> 16 * (i & 1)); };
    for (int i = 0; i < K / 2; i++) {
        const bool is_upper = i < 2 || (4 <= i && i < 6);
        left[group + (is_upper ? 0 : 8)][within * 2 + (i & 1) + (i < 4 ? 0 : 8)] = element(a, i);
    }
    for (int i = 0; i < K / 4; i++) right[group][within * 2 + (i & 1) + (i < 2 ? 0 : 8)] = element(b, i);
    stop_at(Stop::Multiply);
    for (int i = 0; i < 4; i++) {
        const float *row = left[group + (i < 2 ? 0 : 8)], *column = right[within * 2 + (i & 1)];
        float sum = sums[i];
        for (int k = 0; k < K; k++) sum += row[k] * column[k];
        sums[i] = sum;
    }
}

void load_four(uint32_t (&parts)[4], const void *row, bool is_transposed) {
    static uint16_t both[2][4][8][8];
    auto &matrices = both[exchange];
    REQUIRE(uintptr_t(row) % 16 == 0);
    memcpy(matrices[lane() / 8][lane() % 8], row, 16);
    stop_at(Stop::LoadMatrices);
    for (int matrix = 0; matrix < 4; matrix++) {
        const auto at = [&](int row, int column) -> uint32_t {
            return is_transposed ? matrices[matrix][column][row] : matrices[matrix][row][column];
        };
        parts[matrix] = at(lane() / 4, lane() % 4 * 2) | at(lane() / 4, lane() % 4 * 2 + 1) << 16;
    }
}

void load_matrices(uint32_t (&parts)[4], const void *row) { load_four(parts, row, false); }
void load_matrices_transposed(uint32_t (&parts)[4], const void *row) { load_four(parts, row, true); }

#if AMPERE
void mma_k16(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    const uint32_t b[] = {b0, b1};
    multiply<16>(sums, a, b);
}

// The target is spoilt at once and filled at the last moment.
void copy_async(void *target, const void *source, int bytes) {
    REQUIRE((uintptr_t(target) | uintptr_t(source)) % 16 == 0);
    require_allocated(source, 16);
    memset(target, 0xFF, 16);
    copies_in_flight().push_back([=] { memcpy(memset(target, 0, 16), source, bytes); });
}

void await_copies() {
    for (const Work &copy : copies_in_flight()) copy();
    copies_in_flight().clear();
}
#else
void mma_k8(float (&sums)[4], uint32_t a0, uint32_t a1, uint32_t b0) {
    const uint32_t a[] = {a0, a1};
    multiply<8>(sums, a, &b0);
}
#endif

#endif

#include "../../../src/ops/cuda/kernels/all.cu"

} // namespace
