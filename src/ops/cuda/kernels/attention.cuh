// Attention for any head width and format, without tensor cores; and what it shares with the tiled version.
//
// A block of four warps takes TILE tokens of one sequence and one head. Going back takes two kernels, one that sums
// over keys for each query and one over queries for each key, so no sum depends on the order in which blocks run.
#pragma once

#include "numbers.cuh"

constexpr int TILE = 64;

// What a query's row of probabilities is made again from.
struct __align__(16) Summary {
    // The base-2 logarithm of softmax's denominator.
    float shift;
    // The output times its gradient.
    float along;
    uint32_t stream, unused;
};

// `AttentionProblem` of attention.rs. `summaries` has a row for each head and a column for each token.
struct AttentionProblem {
    const Element *qkv;
    Element *out;
    Summary *summaries;
    const uint32_t *bounds;
    const Element *d_out;
    Element *d_qkv;
    uint32_t tokens, depth, tiles;
    // How many tokens away a query sees.
    int reach;
};

// A problem as one block sees it: its pointers lead to the first token of its sequence, at its head.
struct Part : AttentionProblem {
    int start, length, first, width;
    float scale;

    // Its tokens are the `count` tiles from `first`.
    DEVICE Part(const AttentionProblem &whole, int count = 1) : AttentionProblem(whole) {
        start = bounds[blockIdx.x / tiles], length = bounds[blockIdx.x / tiles + 1] - start;
        first = blockIdx.x % tiles * count * TILE, width = depth * gridDim.y, scale = rsqrtf(float(depth));
        const size_t row = size_t(start) * width, head = blockIdx.y * depth;
        qkv += 3 * row + head, d_qkv += 3 * row + head, out += row + head, d_out += row + head;
        summaries += size_t(blockIdx.y) * tokens + start;
    }

    // A token sees those from `nearest` up to `farthest`, and they see it.
    DEVICE int nearest(int token) const { return token < reach ? 0 : token - reach; }
    DEVICE int farthest(int token) const { return min(token + reach + 1, length); }
    DEVICE bool sees(int token, int other) const {
        return uint32_t(other - token + reach) <= uint32_t(2 * reach) && other < length;
    }

    // Whether any token of the tile at `first` does not see some of the `count` from `other` on.
    DEVICE bool hides(int other, int count) const {
        return other < first + TILE - 1 - reach || other + count > farthest(first);
    }

    DEVICE const Element *query(int token) const { return qkv + token * 3 * width; }
    DEVICE const Element *key(int token) const { return query(token) + width; }
    DEVICE const Element *value(int token) const { return query(token) + 2 * width; }

    DEVICE float dot(const Element *left, const Element *right) const {
        float sum = 0;
        for (uint32_t i = 0; i < depth; i++) sum += widen(left[i]) * widen(right[i]);
        return sum;
    }

    // In base 2.
    DEVICE float score(int of_query, int of_key) const { return dot(query(of_query), key(of_key)) * (scale * LOG2_E); }

    // Has a warp write the sum of the `rows` that token `own` sees, each times the weight that `weight_of` gives it.
    template <class WeightOf>
    DEVICE void blend(int own, Element *target, const Element *rows, int stride, WeightOf weight_of) const {
        __shared__ float of_warps[4][32];
        float *weights = of_warps[threadIdx.x / 32];
        const int lane = threadIdx.x % 32, end = farthest(own);
        for (uint32_t column = lane; column - lane < depth; column += 64) {
            float sums[2] = {};
            for (int from = nearest(own); from < end; from += 32) {
                __syncwarp();
                if (from + lane < end) weights[lane] = weight_of(from + lane);
                __syncwarp();
                EACH(i, 2) if (column + 32 * i < depth) {
                    for (int token = from; token < min(from + 32, end); token++) {
                        sums[i] += weights[token - from] * widen(rows[token * stride + column + 32 * i]);
                    }
                }
            }
            EACH(i, 2) if (column + 32 * i < depth) target[column + 32 * i] = narrow(sums[i]);
        }
    }

    // The gradient of the product of a query and a key.
    DEVICE float slope(int of_query, int of_key, const Summary &summary, const Dropout &dropout) const {
        const float d_prob = dot(d_out + of_query * width, value(of_key)) * dropout.factor(summary.stream, of_key);
        return exp2_fast(score(of_query, of_key) - summary.shift) * (d_prob - summary.along) * scale;
    }
};

#define EACH_TOKEN(token, part) \
    for (int token = part.first + threadIdx.x / 32; token < min(part.first + TILE, part.length); token += 4)

KERNEL(attend, 128, AttentionProblem problem, Dropout dropout) {
    const Part part(problem);
    EACH_TOKEN(query, part) {
        float most = -INFINITY, total = 0;
        for (int key = part.nearest(query) + threadIdx.x % 32; key < part.farthest(query); key += 32) {
            const float score = part.score(query, key), before = most;
            most = fmaxf(most, score);
            total = total * exp2_fast(before - most) + exp2_fast(score - most);
        }
        const float overall = across_lanes<32>(most, Most());
        const float shift = overall + log2f(across_lanes<32>(total * exp2_fast(most - overall), Sum()));
        const uint32_t stream = dropout.stream(part.start + query, blockIdx.y);
        if (threadIdx.x % 32 == 0) part.summaries[query] = {shift, 0, stream, 0};
        part.blend(query, part.out + query * part.width, part.value(0), 3 * part.width,
                   [&](int key) { return exp2_fast(part.score(query, key) - shift) * dropout.factor(stream, key); });
    }
}

KERNEL(attend_queries_backward, 128, AttentionProblem problem, Dropout dropout) {
    const Part part(problem);
    EACH_TOKEN(query, part) {
        Summary summary = part.summaries[query];
        summary.along = part.dot(part.out + query * part.width, part.d_out + query * part.width);
        part.blend(query, part.d_qkv + query * 3 * part.width, part.key(0), 3 * part.width,
                   [&](int key) { return part.slope(query, key, summary, dropout); });
        if (threadIdx.x % 32 == 0) part.summaries[query].along = summary.along;
    }
}

KERNEL(attend_keys_backward, 128, AttentionProblem problem, Dropout dropout) {
    const Part part(problem);
    EACH_TOKEN(key, part) {
        Element *row = part.d_qkv + key * 3 * part.width;
        part.blend(key, row + part.width, part.query(0), 3 * part.width,
                   [&](int query) { return part.slope(query, key, part.summaries[query], dropout); });
        part.blend(key, row + 2 * part.width, part.d_out, part.width, [&](int query) {
            const Summary summary = part.summaries[query];
            return exp2_fast(part.score(query, key) - summary.shift) * dropout.factor(summary.stream, key);
        });
    }
}
