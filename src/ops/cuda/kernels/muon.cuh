// Muon's step for one matrix, before and after the products that orthogonalise it.
#pragma once

#include "numbers.cuh"

// Leaves Nesterov's update in place of the gradient, and each block's sum of its squares in `partials`.
KERNEL(muon_momentum, 256, float *gradients, float *momenta, float *partials, const StepState *state, size_t count,
       float kept, float rest) {
    float sum = 0;
    for (size_t index = first_element(); index < count; index += 8 * size_t(gridDim.x) * blockDim.x) {
        Eight update = {};
        if (state->is_taken) {
            const Eight gradient = load(gradients + index);
            Eight momentum = load(momenta + index);
            EACH(i, 8) {
                const float share = gradient[i] * state->multiplier * rest;
                momentum[i] = kept * momentum[i] + share;
                update[i] = kept * momentum[i] + share;
                sum += update[i] * update[i];
            }
            store(momenta + index, momentum);
        }
        store(gradients + index, update);
    }
    sum = across_block(sum, Sum());
    if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

// Moves the update to `out`, at a norm of one. There are no more `partials` than threads.
KERNEL(muon_normalize, 256, Element *out, float *gradients, const float *partials, uint32_t blocks, size_t count,
       float epsilon) {
    const float norm = sqrtf(across_block(threadIdx.x < blocks ? partials[threadIdx.x] : 0.0f, Sum()));
    const size_t index = first_element();
    if (index >= count) return;
    Eight update = load(gradients + index);
    EACH(i, 8) update[i] /= fmaxf(norm, epsilon);
    store(out + index, update), store(gradients + index, Eight{});
}

// `rounded` may be null.
KERNEL(muon_apply, 256, float *weights, Element *rounded, const Element *changes, const StepState *state, size_t count,
       int columns, float decay, float step_size) {
    const size_t index = first_element();
    if (index >= count || !state->is_taken) return;
    const Eight change = load(changes + index);
    const int column = index % padded(columns);
    Eight weight = load(weights + index);
    EACH(i, 8) if (column + i < columns) weight[i] = weight[i] * decay - step_size * change[i];
    store(weights + index, weight);
    if (rounded) store(rounded + index, weight);
}
