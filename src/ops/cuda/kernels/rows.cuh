// Looking rows up and summing them: embeddings, selection, and the gradients of biases.
#pragma once

#include "numbers.cuh"

// Sums `row_at(first..last)` for the 256 columns from `256 * blockIdx.y`. Each of eight warps takes every eighth
// row, and each thread returns the total of one column.
template <class RowAt> DEVICE float column_total(uint32_t first, uint32_t last, int stride, RowAt row_at) {
    __shared__ __align__(16) float of_warps[8][256];
    const int warp = threadIdx.x / 32, within = threadIdx.x % 32 * 8, column = 256 * blockIdx.y + within;
    Eight sums = {};
    if (column < stride) {
        _Pragma("unroll 4") for (uint32_t row = first + warp; row < last; row += 8) {
            const Eight values = row_at(size_t(row), column);
            EACH(i, 8) sums[i] += values[i];
        }
    }
    store(&of_warps[warp][within], sums);
    __syncthreads();
    float total = 0;
    EACH(other, 8) total += of_warps[other][threadIdx.x];
    return total;
}

DEVICE int totalled_column() { return 256 * blockIdx.y + threadIdx.x; }

// Row `i` of `partials` is the sum of the `i`th `chunk` rows. If there are `factors`, it first multiplies by them.
KERNEL(sum_chunks, 256, Element *values, const Element *__restrict__ factors, float *partials, int rows, int stride,
       int chunk) {
    const int first = blockIdx.x * chunk, last = min(first + chunk, rows);
    float total;
    if (factors) {
        total = column_total(first, last, stride, [&](size_t row, int column) {
            Eight products = load(values + row * stride + column);
            const Eight by = load(factors + row * stride + column);
            EACH(i, 8) products[i] *= by[i];
            store(values + row * stride + column, products);
            return products;
        });
    } else {
        total = column_total(first, last, stride,
                             [&](size_t row, int column) { return load(values + row * stride + column); });
    }
    if (totalled_column() < stride) partials[size_t(blockIdx.x) * stride + totalled_column()] = total;
}

// Adds the rows of `partials` to the gradient `first`, and with a second row of blocks as many more to `second`.
KERNEL(add_partials, 256, const float *partials, int chunks, int stride, int columns, float *first, float *second) {
    __shared__ float of_lanes[32][8];
    const int lane = threadIdx.x / 8, column = 8 * blockIdx.x + threadIdx.x % 8;
    partials += size_t(blockIdx.y) * chunks * stride;
    float sum = 0;
    _Pragma("unroll 4") for (int chunk = lane; chunk < chunks; chunk += 32) {
        sum += partials[size_t(chunk) * stride + column];
    }
    of_lanes[lane][threadIdx.x % 8] = sum;
    __syncthreads();
    if (lane == 0 && column < columns) {
        EACH(other, 31) sum += of_lanes[other + 1][threadIdx.x];
        (blockIdx.y ? second : first)[column] += sum;
    }
}

// `positions`, `type` and `places` may be null together.
KERNEL(embed, 256, Element *out, const float *words, const float *positions, const float *type, const uint32_t *ids,
       const uint32_t *places, int rows, int stride) {
    const size_t index = first_element(), row = index / stride, column = index % stride;
    if (row >= size_t(rows)) return;
    Eight sum = load(words + size_t(ids[row]) * stride + column);
    if (positions) {
        const Eight position = load(positions + size_t(places[row]) * stride + column), kind = load(type + column);
        EACH(i, 8) sum[i] = sum[i] + position[i] + kind[i];
    }
    store(out + index, sum);
}

// Group `i` is the rows `order[bounds[i]..bounds[i + 1]]`, which all looked up the same row of the table.
KERNEL(embed_backward, 256, float *table, const Element *gradient, const uint32_t *ids, const uint32_t *order,
       const uint32_t *bounds, int width, int stride) {
    const uint32_t first = bounds[blockIdx.x];
    const float total = column_total(first, bounds[blockIdx.x + 1], stride, [&](size_t place, int column) {
        return load(gradient + size_t(order[place]) * stride + column);
    });
    if (totalled_column() < width) table[size_t(ids[order[first]]) * stride + totalled_column()] += total;
}

// Row `i` is row `sources[i]` of the input, or zeros if that is past its end; over its group's size, given `bounds`.
KERNEL(gather, 256, Element *out, const Element *input, const uint32_t *sources, const uint32_t *bounds, int rows,
       int input_rows, int stride) {
    const size_t index = first_element(), row = index / stride;
    if (row >= size_t(rows)) return;
    const size_t source = sources[row];
    Eight values = {};
    if (source < size_t(input_rows)) values = load(input + source * stride + index % stride);
    if (bounds) EACH(i, 8) values[i] /= bounds[source + 1] - bounds[source];
    store(out + index, values);
}
