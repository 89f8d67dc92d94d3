// What comes after a matrix product, element by element.
#pragma once

#include "numbers.cuh"

DEVICE float gelu(float sum, float &slope) {
    const float below = 0.5f + 0.5f * erff(sum * 0.70710678119f);
    slope = below + sum * 0.39894228040f * exp2_fast(-0.5f * LOG2_E * sum * sum);
    return sum * below;
}

// `Finish` of linear.rs.
enum Finish { TANH, GELU, BIAS };

// Adds the bias and applies any activation, in place. `slopes` may be null.
KERNEL(activate, 256, Element *values, Element *slopes, const float *bias, size_t count, int stride, int finish) {
    const size_t index = first_element();
    if (index >= count) return;
    Eight sums = load(values + index), slope;
    // Counted in eights, the place fits 32 bits, where division is far cheaper.
    const Eight offsets = load(bias + 8 * (uint32_t(index / 8) % uint32_t(stride / 8)));
    EACH(i, 8) {
        const float sum = sums[i] + offsets[i];
        if (finish == BIAS) {
            sums[i] = sum, slope[i] = 1;
        } else if (finish == GELU) {
            sums[i] = gelu(sum, slope[i]);
        } else {
            sums[i] = tanhf(sum);
            slope[i] = 1 - sums[i] * sums[i];
        }
    }
    store(values + index, sums);
    if (slopes) store(slopes + index, slope);
}

// Where element `index` of rows `width` wide lies in the first half of rows twice as wide.
DEVICE size_t in_first_half(size_t index, int width) {
    return index + size_t(uint32_t(index / 8) / uint32_t(width / 8)) * width;
}

// GeGLU. For training, the slopes take the place of the sums.
KERNEL(gate, 256, Element *out, Element *sums, size_t count, int width, int keeps_slopes) {
    const size_t index = first_element();
    if (index >= count) return;
    sums += in_first_half(index, width);
    const Eight inputs = load(sums), gates = load(sums + width);
    Eight gated, of_inputs, of_gates;
    EACH(i, 8) {
        of_gates[i] = gelu(inputs[i], of_inputs[i]);
        gated[i] = of_gates[i] * gates[i], of_inputs[i] *= gates[i];
    }
    store(out + index, gated);
    if (keeps_slopes) store(sums, of_inputs), store(sums + width, of_gates);
}

KERNEL(gate_backward, 256, Element *d_sums, const Element *gradient, const Element *slopes, size_t count, int width) {
    const size_t index = first_element();
    if (index >= count) return;
    const Eight above = load(gradient + index);
    EACH(half, 2) {
        const size_t place = in_first_half(index, width) + half * width;
        Eight products = load(slopes + place);
        EACH(i, 8) products[i] *= above[i];
        store(d_sums + place, products);
    }
}

KERNEL(add, 256, Element *values, const Element *others, size_t count) {
    const size_t index = first_element();
    if (index >= count) return;
    Eight sums = load(values + index);
    const Eight addends = load(others + index);
    EACH(i, 8) sums[i] += addends[i];
    store(values + index, sums);
}
