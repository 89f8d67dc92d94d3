// Dropout, residual and LayerNorm. A block takes a row at a time, and a thread eight of its columns.
#pragma once

#include "numbers.cuh"

KERNEL(drop_out, 256, Element *values, Dropout dropout, size_t count, int stride) {
    const size_t index = first_element();
    if (index >= count) return;
    Eight kept = load(values + index);
    dropout.apply(kept, index / stride, index % stride);
    store(values + index, kept);
}

// Leaves the standardised sum in `input`, and the inverse of each row's deviation in `inverses`.
// `kept` gets the sum itself. It may be null, as may `residual` and `bias`.
KERNEL(norm, 1024, Element *out, Element *input, float *inverses, Element *kept, const Element *residual,
       Dropout dropout, const float *gain, const float *bias, int width, float epsilon) {
    const int column = 8 * threadIdx.x;
    const size_t row = blockIdx.x, index = row * width + column;
    const bool is_inside = column < width;
    Eight values = {};
    if (is_inside) values = load(input + index);
    if (is_inside && residual) {
        const Eight others = load(residual + index);
        dropout.apply(values, row, column);
        EACH(i, 8) values[i] += others[i];
        if (kept) store(kept + index, values);
    }

    float sum = 0, squares = 0;
    EACH(i, 8) sum += values[i];
    const float mean = across_block(sum, Sum()) / width;
    EACH(i, 8) {
        values[i] -= mean;
        squares += values[i] * values[i];
    }
    const float inverse = rsqrtf(across_block(is_inside ? squares : 0.0f, Sum()) / width + epsilon);
    if (!is_inside) return;

    if (column == 0) inverses[row] = inverse;
    EACH(i, 8) values[i] *= inverse;
    store(input + index, values);
    const Eight gains = load(gain + column), offsets = bias ? load(bias + column) : Eight{};
    EACH(i, 8) values[i] = values[i] * gains[i] + offsets[i];
    store(out + index, values);
}

// Turns `gradient` into that of the sum, and with dropout `standardised` into that of the input. Each block gives
// a row of partial sums for the gain, one for the bias, and in `input_partials` one of the input's gradient.
// `d_kept` is the gradient of a sum that was kept, or null.
KERNEL(norm_backward, 1024, Element *gradient, Element *standardised, const float *inverses, const Element *d_kept,
       Dropout dropout, const float *gain, float *partials, float *input_partials, int rows, int width) {
    const int column = 8 * threadIdx.x;
    const bool is_inside = column < width;
    Eight of_gain = {}, of_bias = {}, of_input = {};
    for (int row = blockIdx.x; row < rows; row += gridDim.x) {
        const size_t index = size_t(row) * width + column;
        const float inverse = inverses[row];
        Eight slopes = {}, values = {}, gains = {};
        if (is_inside) {
            slopes = load(gradient + index), values = load(standardised + index), gains = load(gain + column);
        }
        float sum = 0, along = 0;
        EACH(i, 8) {
            of_gain[i] += slopes[i] * values[i];
            of_bias[i] += slopes[i];
            slopes[i] *= gains[i];
            sum += slopes[i];
            along += slopes[i] * values[i];
        }
        sum = across_block(sum, Sum()) / width;
        along = across_block(along, Sum()) / width;
        if (!is_inside) continue;

        EACH(i, 8) slopes[i] = (slopes[i] - sum - values[i] * along) * inverse;
        if (d_kept) {
            values = load(d_kept + index);
            EACH(i, 8) slopes[i] += values[i];
        }
        store(gradient + index, slopes);
        dropout.apply(slopes, row, column);
        if (dropout.scale != 1) store(standardised + index, slopes);
        EACH(i, 8) of_input[i] += slopes[i];
    }
    if (!is_inside) return;
    const size_t index = size_t(blockIdx.x) * width + column;
    store(partials + index, of_gain);
    store(partials + size_t(gridDim.x) * width + index, of_bias);
    store(input_partials + index, of_input);
}
