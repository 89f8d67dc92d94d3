// Rotary positions, in place. A block takes a token's queries and keys, which are `pairs` pairs.
#pragma once

#include "numbers.cuh"

// A row of `table` is a position's cosines and then its sines. A `sign` of -1 turns back.
KERNEL(rotate, 256, Element *qkv, const float *table, const uint32_t *positions, int pairs, int stride, int depth,
       float sign) {
    const float *angles = table + size_t(positions[blockIdx.x]) * depth;
    const int half = depth / 2;
    // Eight pairs at a time, where heads are whole vectors.
    if (half % 8 == 0) for (int pair = 8 * threadIdx.x; pair < pairs; pair += 8 * blockDim.x) {
        Element *first = qkv + size_t(blockIdx.x) * stride + pair / half * depth + pair % half;
        const Eight cosines = load(angles + pair % half), sines = load(angles + half + pair % half);
        Eight xs = load(first), ys = load(first + half);
        EACH(i, 8) {
            const float x = xs[i], sine = sign * sines[i];
            xs[i] = x * cosines[i] - ys[i] * sine, ys[i] = ys[i] * cosines[i] + x * sine;
        }
        store(first, xs), store(first + half, ys);
    }
    else for (int pair = threadIdx.x; pair < pairs; pair += blockDim.x) {
        Element *first = qkv + size_t(blockIdx.x) * stride + pair / half * depth + pair % half;
        const float x = widen(first[0]), y = widen(first[half]);
        const float cosine = angles[pair % half], sine = sign * angles[half + pair % half];
        first[0] = narrow(x * cosine - y * sine), first[half] = narrow(y * cosine + x * sine);
    }
}
