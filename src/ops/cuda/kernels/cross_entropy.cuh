// Softmax and its loss. A block takes a row of logits, to which the bias is yet to be added.
#pragma once

#include "numbers.cuh"

template <class Logit> DEVICE Eight biased(const Logit *logits, const float *bias, int column, int classes) {
    Eight values = load(logits + column), offsets;
    // One level of a hierarchy has a part of a longer bias, which may start anywhere.
    if (uintptr_t(bias) % sizeof(Eight) == 0) offsets = load(bias + column);
    else EACH(i, 8) offsets[i] = bias[min(column + i, classes - 1)];
    EACH(i, 8) values[i] = column + i < classes ? values[i] + offsets[i] : -INFINITY;
    return values;
}

// The logarithm of the sum of the exponentials, in one pass.
template <class Logit> DEVICE float log_total(const Logit *logits, const float *bias, int classes) {
    float most = -INFINITY, total = 0;
    for (int column = 8 * threadIdx.x; column < classes; column += 8 * blockDim.x) {
        const Eight values = biased(logits, bias, column, classes);
        const float before = most;
        EACH(i, 8) most = fmaxf(most, values[i]);
        total *= exp2_fast((before - most) * LOG2_E);
        EACH(i, 8) total += exp2_fast((values[i] - most) * LOG2_E);
    }
    const float overall = across_block(most, Most());
    return overall + logf(across_block(total * exp2_fast((most - overall) * LOG2_E), Sum()));
}

// Replaces the logits with their gradient.
KERNEL(cross_entropy, 512, Element *logits, const float *bias, const uint32_t *targets, float *losses,
       const StepState *state, int classes, int stride, float scale) {
    logits += size_t(blockIdx.x) * stride;
    const int target = targets[blockIdx.x];
    const float shift = log_total(logits, bias, classes), weight = scale * state->loss_scale;
    for (int column = 8 * threadIdx.x; column < classes; column += 8 * blockDim.x) {
        Eight values = biased(logits, bias, column, classes);
        EACH(i, 8) {
            if (column + i == target) losses[blockIdx.x] = shift - values[i];
            values[i] = (exp2_fast((values[i] - shift) * LOG2_E) - (column + i == target)) * weight;
        }
        store(logits + column, values);
    }
}

// One block.
KERNEL(add_losses, 256, StepState *state, const float *losses, int count, float scale) {
    float sum = 0;
    for (int row = threadIdx.x; row < count; row += blockDim.x) sum += losses[row];
    sum = across_block(sum, Sum());
    if (threadIdx.x == 0) state->loss += scale * sum;
}

// For each row, its loss and how many classes score higher than its target.
KERNEL(score_targets, 512, const float *logits, const float *bias, const uint32_t *targets, float *out, int classes,
       int stride) {
    logits += size_t(blockIdx.x) * stride;
    const float wanted = logits[targets[blockIdx.x]] + bias[targets[blockIdx.x]];
    const float shift = log_total(logits, bias, classes);
    float higher = 0;
    for (int column = 8 * threadIdx.x; column < classes; column += 8 * blockDim.x) {
        const Eight values = biased(logits, bias, column, classes);
        EACH(i, 8) higher += values[i] > wanted;
    }
    higher = across_block(higher, Sum());
    if (threadIdx.x == 0) out[2 * blockIdx.x] = shift - wanted, out[2 * blockIdx.x + 1] = higher;
}
