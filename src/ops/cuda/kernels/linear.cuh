// What comes after a matrix product, element by element.
#pragma once

#include "numbers.cuh"

// Adds the bias and applies GELU or tanh in place. `slopes` may be null.
KERNEL(activate, 256, Element *values, Element *slopes, const float *bias, size_t count, int stride, int is_gelu) {
    const size_t index = first_element();
    if (index >= count) return;
    Eight sums = load(values + index), slope;
    // Counted in eights, the place fits 32 bits, where division is far cheaper.
    const Eight offsets = load(bias + 8 * (uint32_t(index / 8) % uint32_t(stride / 8)));
    EACH(i, 8) {
        const float sum = sums[i] + offsets[i];
        if (is_gelu) {
            const float below = 0.5f + 0.5f * erff(sum * 0.70710678119f);
            sums[i] = sum * below;
            slope[i] = below + sum * 0.39894228040f * exp2_fast(-0.5f * LOG2_E * sum * sum);
        } else {
            sums[i] = tanhf(sum);
            slope[i] = 1 - sums[i] * sums[i];
        }
    }
    store(values + index, sums);
    if (slopes) store(slopes + index, slope);
}

KERNEL(add, 256, Element *values, const Element *others, size_t count) {
    const size_t index = first_element();
    if (index >= count) return;
    Eight sums = load(values + index);
    const Eight addends = load(others + index);
    EACH(i, 8) sums[i] += addends[i];
    store(values + index, sums);
}
