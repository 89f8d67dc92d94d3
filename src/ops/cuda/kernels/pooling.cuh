// A document's rows as one row: by their mean, their maximum or attention. A thread takes one column of one document.
#pragma once

#include "rows.cuh"

KERNEL(pool, 256, Element *out, const Element *input, const uint32_t *bounds, int stride) {
    const uint32_t first = bounds[blockIdx.x], last = bounds[blockIdx.x + 1];
    const float total =
        column_total(first, last, stride, [&](size_t row, int column) { return load(input + row * stride + column); });
    if (totalled_column() >= stride) return;
    out[size_t(blockIdx.x) * stride + totalled_column()] = narrow(total / (last - first));
}

// The rows of this block's document, in one column of a matrix. A matrix of one column serves for any.
struct Column {
    const Element *cells;
    int stride;
    uint32_t first, last;

    DEVICE float operator[](size_t row) const { return widen(cells[row * stride]); }

    // The first row with the maximum.
    DEVICE uint32_t highest() const {
        uint32_t best = first;
        float most = (*this)[first];
        _Pragma("unroll 8") for (uint32_t row = first + 1; row < last; row++) {
            const float value = (*this)[row];
            if (value > most) most = value, best = row;
        }
        return best;
    }
};

DEVICE Column column_of(const Element *matrix, int columns, int column, const uint32_t *bounds) {
    return {matrix + min(column, columns - 1), padded(columns), bounds[blockIdx.x], bounds[blockIdx.x + 1]};
}

struct Weighing {
    float most, total, mean;

    DEVICE float exponential(float score) const { return exp2_fast((score - most) * LOG2_E); }
};

DEVICE Weighing weigh(const Column &values, const Column &scores) {
    Weighing sums = {scores[scores.highest()], 0, 0};
    _Pragma("unroll 8") for (uint32_t row = values.first; row < values.last; row++) {
        const float weight = sums.exponential(scores[row]);
        sums.total += weight, sums.mean += weight * values[row];
    }
    sums.mean /= sums.total;
    return sums;
}

// `scores` may be null.
KERNEL(summarize, 256, Element *out, const Element *values, const Element *scores, const uint32_t *bounds, int columns,
       int score_columns) {
    const int column = 256 * blockIdx.y + threadIdx.x;
    if (column >= columns) return;
    const Column own = column_of(values, columns, column, bounds);
    const float summary = scores ? weigh(own, column_of(scores, score_columns, column, bounds)).mean : own[own.highest()];
    out[size_t(blockIdx.x) * own.stride + column] = narrow(summary);
}

// `d_scores` is as wide as the values, even where there is one column of scores.
KERNEL(summarize_backward, 256, Element *__restrict__ d_values, Element *__restrict__ d_scores, const Element *values,
       const Element *scores, const Element *gradient, const uint32_t *bounds, int columns, int score_columns) {
    const int column = 256 * blockIdx.y + threadIdx.x;
    if (column >= columns) return;
    const Column own = column_of(values, columns, column, bounds);
    const float above = widen(gradient[size_t(blockIdx.x) * own.stride + column]);
    if (!scores) {
        const uint32_t best = own.highest();
        for (size_t row = own.first; row < own.last; row++) {
            d_values[row * own.stride + column] = narrow(row == best ? above : 0.0f);
        }
        return;
    }
    const Column by = column_of(scores, score_columns, column, bounds);
    const Weighing sums = weigh(own, by);
    const float scale = above / sums.total;
    _Pragma("unroll 4") for (size_t row = own.first; row < own.last; row++) {
        const float weighted = sums.exponential(by[row]) * scale;
        d_values[row * own.stride + column] = narrow(weighted);
        d_scores[row * own.stride + column] = narrow(weighted * (own[row] - sums.mean));
    }
}

// Sums each row into a matrix of one column, a thread to a row.
KERNEL(sum_across, 256, Element *out, const Element *input, int rows, int columns) {
    const size_t row = size_t(blockIdx.x) * 256 + threadIdx.x;
    if (row >= size_t(rows)) return;
    float sum = 0;
    for (int column = 0; column < columns; column += 8) {
        const Eight values = load(input + row * padded(columns) + column);
        EACH(i, 8) sum += column + i < columns ? values[i] : 0.0f;
    }
    out[row * padded(1)] = narrow(sum);
}

KERNEL(divide, 256, Element *out, const Element *input, const uint32_t *divisors, size_t count, int stride) {
    const size_t index = first_element();
    if (index >= count) return;
    Eight values = load(input + index);
    const float factor = 1.0f / divisors[index / stride];
    EACH(i, 8) values[i] *= factor;
    store(out + index, values);
}
