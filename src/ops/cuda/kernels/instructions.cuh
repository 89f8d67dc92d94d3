// All the inline PTX, an instruction to a function.
#pragma once

#include <math.h>
#include <stdint.h>

#define DEVICE __device__ __forceinline__
#define JOINED(name, format) name##_##format
#define NAMED(name, format) JOINED(name, format)
// For `threads`: the compiler is to aim at two blocks for each multiprocessor, and not spill registers to fit more.
#define IN_PAIRS(threads) threads, 2
#define KERNEL(name, threads, ...) \
    extern "C" __global__ void __launch_bounds__(threads) NAMED(name, FORMAT)(__VA_ARGS__)

// Turing has neither asynchronous copies nor the deeper matrix instruction.
#define AMPERE (__CUDA_ARCH__ >= 800)

DEVICE float exp2_fast(float power) {
    float value;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(power));
    return value;
}

#ifndef FORMAT_f32

#ifdef FORMAT_bf16
#define INPUTS "bf16.bf16"

DEVICE uint32_t pack(float low, float high) {
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

DEVICE float widen(uint16_t bits) { return __uint_as_float(uint32_t(bits) << 16); }
#else
#define INPUTS "f16.f16"

DEVICE uint32_t pack(float low, float high) {
    uint16_t first, second;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(first) : "f"(low));
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(second) : "f"(high));
    return first | uint32_t(second) << 16;
}

DEVICE float widen(uint16_t bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

DEVICE void mma_k8(float (&sums)[4], uint32_t a0, uint32_t a1, uint32_t b0) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a0), "r"(a1), "r"(b0));
}
#endif

DEVICE uint32_t shared_address(const void *pointer) { return uint32_t(__cvta_generic_to_shared(pointer)); }

// Four 8 x 8 matrices; lane i points at row i % 8 of matrix i / 8.
DEVICE void load_matrices(uint32_t (&parts)[4], const void *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(parts[0]), "=r"(parts[1]), "=r"(parts[2]), "=r"(parts[3])
                 : "r"(shared_address(row))
                 : "memory");
}

DEVICE void load_matrices_transposed(uint32_t (&parts)[4], const void *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(parts[0]), "=r"(parts[1]), "=r"(parts[2]), "=r"(parts[3])
                 : "r"(shared_address(row))
                 : "memory");
}

#if AMPERE
DEVICE void mma_k16(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." INPUTS ".f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Fills 16 bytes of shared memory: `bytes` of them from `source`, the rest with zeros.
DEVICE void copy_async(void *target, const void *source, int bytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(shared_address(target)), "l"(__cvta_generic_to_global(source)), "r"(bytes)
                 : "memory");
}

DEVICE void await_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
#endif

#endif
