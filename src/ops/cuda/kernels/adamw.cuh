// Clipping and AdamW: one pass to measure the gradient, one block to decide, and one pass to apply and clear it.
#pragma once

#include "numbers.cuh"

KERNEL(square_gradients, 256, const float *gradients, float *partials, const StepState *state, size_t count) {
    const float unscale = 1 / state->loss_scale;
    float sum = 0;
    for (size_t index = first_element(); index < count; index += 8 * size_t(gridDim.x) * blockDim.x) {
        const Eight values = load(gradients + index);
        EACH(i, 8) sum += (values[i] * unscale) * (values[i] * unscale);
    }
    sum = across_block(sum, Sum());
    if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

// Follows `AdamW::clipping` and `LossScale`. A format that needs no scale has one as its first and its most.
KERNEL(plan_update, 256, StepState *state, const float *partials, int count, float clip, uint32_t patience,
       float most) {
    float sum = 0;
    for (int index = threadIdx.x; index < count; index += blockDim.x) sum += partials[index];
    const float norm = sqrtf(across_block(sum, Sum()));
    if (threadIdx.x > 0) return;

    StepState next = *state;
    next.step_loss = next.loss, next.loss = 0, next.gradient_norm = norm;
    next.multiplier = (clip > 0 ? fminf(clip / (norm + 1e-6f), 1) : 1) / next.loss_scale;
    next.is_taken = isfinite(next.step_loss) && isfinite(norm);
    next.has_overflowed = isfinite(next.step_loss) && !isfinite(norm) && next.loss_scale > 1;
    if (next.has_overflowed) {
        next.loss_scale /= 2, next.calm_steps = 0;
    } else if (next.is_taken && ++next.calm_steps >= patience) {
        next.loss_scale = fminf(2 * next.loss_scale, most), next.calm_steps = 0;
    }
    *state = next;
}

// `kinds` has a `PageKind` of addresses.rs for each `page` elements, and those of the kind `skipped` are left to Muon.
// `rounded` gets the weights in 16 bits, unless it is null.
KERNEL(adamw, 256, float *weights, float *gradients, float *firsts, float *seconds, Element *rounded,
       const uint8_t *kinds, const StepState *state, size_t count, uint32_t page, uint32_t skipped, float beta1,
       float rest1, float beta2, float rest2, float step_size, float correction, float epsilon, float decay) {
    const size_t index = first_element();
    if (index >= count) return;
    const uint32_t kind = kinds[uint32_t(index / 8) / (page / 8)];
    if (kind == skipped) return;
    if (state->is_taken) {
        const float multiplier = state->multiplier, kept = kind ? decay : 1;
        const Eight gradient = load(gradients + index);
        Eight weight = load(weights + index), first = load(firsts + index), second = load(seconds + index);
        EACH(i, 8) {
            const float clipped = gradient[i] * multiplier;
            first[i] = beta1 * first[i] + rest1 * clipped;
            second[i] = beta2 * second[i] + rest2 * clipped * clipped;
            weight[i] = weight[i] * kept - step_size * first[i] / (sqrtf(second[i]) * correction + epsilon);
        }
        store(weights + index, weight), store(firsts + index, first), store(seconds + index, second);
        if (rounded) store(rounded + index, weight);
    }
    store(gradients + index, Eight{});
}
