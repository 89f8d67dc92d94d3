// Attention on tensor cores for heads 32 or 64 wide, after FlashAttention-2. No probability leaves the registers.
#pragma once

#ifndef FORMAT_f32

#include "tiles.cuh"

// Going back holds twice as many sums, so it reads half a tile at a time.
constexpr int HALF = TILE / 2;

template <int DEPTH> DEVICE void attend_tiled(const Part &part, const Dropout &dropout) {
    __shared__ Tile<DEPTH> keys[SLOTS], values[SLOTS];
    if (part.first >= part.length) return;
    const Held<DEPTH> queries(part, part.query(0), 3 * part.width);
    const float scale = part.scale * LOG2_E;
    uint32_t streams[2];
    EACH(row, 2) streams[row] = dropout.stream(part.start + min(own_token(part) + row, part.length - 1), blockIdx.y);
    // Finite, since a tile may hold no key that a query sees.
    float most[2] = {-1e30f, -1e30f}, totals[2] = {};
    Sums<DEPTH> out;

    const auto fill = [&](int slot, int first) {
        keys[slot].fill(part, part.key(0), 3 * part.width, first);
        values[slot].fill(part, part.value(0), 3 * part.width, first);
    };
    sweep(part, fill, [&](int slot, int first) {
        Sums<TILE> probs = keys[slot].template compare<TILE>(queries, 0);
        const int key = first + own_column();
        if (part.hides(first, TILE)) EACH(block, TILE / 8) EACH(i, 4) {
            if (!part.sees(own_token(part) + i / 2, key + 8 * block + i % 2)) probs[block][i] = -INFINITY;
        }
        EACH(row, 2) {
            float highest = -INFINITY;
            EACH(block, TILE / 8) EACH(odd, 2) highest = fmaxf(highest, probs[block][2 * row + odd]);
            highest = fmaxf(most[row], scale * across_lanes<4>(highest, Most()));
            const float fading = exp2_fast(most[row] - highest);
            most[row] = highest, totals[row] *= fading;
            EACH(block, DEPTH / 8) EACH(odd, 2) out[block][2 * row + odd] *= fading;
            EACH(block, TILE / 8) {
                const uint32_t drawn = dropout.draw(streams[row], key / 2 + 4 * block);
                EACH(odd, 2) {
                    const float prob = exp2_fast(probs[block][2 * row + odd] * scale - highest);
                    totals[row] += prob;
                    probs[block][2 * row + odd] = dropout.keeps(drawn, odd) ? prob : 0.0f;
                }
            }
        }
        values[slot].blend(out, probs, 0);
    });

    EACH(row, 2) {
        totals[row] = across_lanes<4>(totals[row], Sum());
        if (own_column() == 0 && own_token(part) + row < part.length) {
            part.summaries[own_token(part) + row] = {most[row] + log2f(totals[row]), 0, streams[row], 0};
        }
    }
    out.write(part, part.out, part.width, dropout.scale / totals[0], dropout.scale / totals[1]);
}

template <int DEPTH> DEVICE void attend_queries_backward_tiled(const Part &part, const Dropout &dropout) {
    __shared__ Tile<DEPTH> keys[SLOTS], values[SLOTS];
    if (part.first >= part.length) return;
    const Held<DEPTH> queries(part, part.query(0), 3 * part.width);
    const Held<DEPTH> out(part, part.out, part.width), d_out(part, part.d_out, part.width);
    const float scale = part.scale * LOG2_E;
    Summary summaries[2] = {};
    EACH(row, 2) {
        const int token = own_token(part) + row;
        if (token < part.length) summaries[row] = part.summaries[token];
        float along = 0;
        EACH(step, DEPTH / 16) EACH(half, 2) {
            const uint32_t left = out.parts[step][2 * half + row], right = d_out.parts[step][2 * half + row];
            along += low_of(left) * low_of(right) + high_of(left) * high_of(right);
        }
        summaries[row].along = across_lanes<4>(along, Sum());
        if (own_column() == 0 && token < part.length) part.summaries[token].along = summaries[row].along;
    }
    Sums<DEPTH> d_queries;

    const auto fill = [&](int slot, int first) {
        keys[slot].fill(part, part.key(0), 3 * part.width, first);
        values[slot].fill(part, part.value(0), 3 * part.width, first);
    };
    sweep(part, fill, [&](int slot, int first) {
        for (int half = 0; half < TILE && first + half < part.length; half += HALF) {
            Sums<HALF> scores = keys[slot].template compare<HALF>(queries, half);
            Sums<HALF> slopes = values[slot].template compare<HALF>(d_out, half);
            const int key = first + half + own_column();
            if (part.hides(first + half, HALF)) EACH(block, HALF / 8) EACH(i, 4) {
                if (!part.sees(own_token(part) + i / 2, key + 8 * block + i % 2)) scores[block][i] = -INFINITY;
            }
            EACH(block, HALF / 8) EACH(row, 2) {
                const uint32_t drawn = dropout.draw(summaries[row].stream, key / 2 + 4 * block);
                EACH(odd, 2) {
                    const float prob = exp2_fast(scores[block][2 * row + odd] * scale - summaries[row].shift);
                    float &slope = slopes[block][2 * row + odd];
                    slope = prob * ((dropout.keeps(drawn, odd) ? dropout.scale : 0.0f) * slope - summaries[row].along);
                }
            }
            keys[slot].blend(d_queries, slopes, half);
        }
    });
    d_queries.write(part, part.d_qkv, 3 * part.width, part.scale, part.scale);
}

// Here the rows are keys and the columns queries. 
template <int DEPTH> DEVICE void attend_keys_backward_tiled(const Part &part, const Dropout &dropout) {
    __shared__ Tile<DEPTH> queries[SLOTS], d_out[SLOTS];
    __shared__ Summary summaries[SLOTS][TILE];
    if (part.first >= part.length) return;
    const Held<DEPTH> keys(part, part.key(0), 3 * part.width), values(part, part.value(0), 3 * part.width);
    const float scale = part.scale * LOG2_E;
    Sums<DEPTH> d_keys, d_values;

    const auto fill = [&](int slot, int first) {
        queries[slot].fill(part, part.query(0), 3 * part.width, first);
        d_out[slot].fill(part, part.d_out, part.width, first);
        const int query = first + threadIdx.x;
        if (threadIdx.x < TILE) {
            stage(&summaries[slot][threadIdx.x], part.summaries + min(query, part.length - 1), query < part.length);
        }
    };
    sweep(part, fill, [&](int slot, int first) {
        for (int half = 0; half < TILE && first + half < part.length; half += HALF) {
            Sums<HALF> probs = queries[slot].template compare<HALF>(keys, half);
            Sums<HALF> slopes = d_out[slot].template compare<HALF>(values, half);
            if (part.hides(first + half, HALF)) EACH(block, HALF / 8) EACH(i, 4) {
                const int query = first + half + own_column() + 8 * block + i % 2;
                if (!part.sees(own_token(part) + i / 2, query)) probs[block][i] = -INFINITY;
            }
            EACH(block, HALF / 8) EACH(odd, 2) {
                const Summary summary = summaries[slot][half + 8 * block + own_column() + odd];
                const uint32_t drawn = dropout.draw(summary.stream, own_token(part) / 2);
                EACH(row, 2) {
                    float &prob = probs[block][2 * row + odd], &slope = slopes[block][2 * row + odd];
                    const float factor = dropout.keeps(drawn, row) ? dropout.scale : 0.0f;
                    prob = exp2_fast(prob * scale - summary.shift);
                    slope = prob * (factor * slope - summary.along);
                    prob *= factor;
                }
            }
            d_out[slot].blend(d_values, probs, half);
            queries[slot].blend(d_keys, slopes, half);
        }
    });
    d_keys.write(part, part.d_qkv + part.width, 3 * part.width, part.scale, part.scale);
    d_values.write(part, part.d_qkv + 2 * part.width, 3 * part.width, 1, 1);
}

#define TILED(name, depth) \
    KERNEL(name##_##depth, IN_PAIRS(128), AttentionProblem whole, Dropout dropout) { \
        name##_tiled<depth>(Part(whole), dropout); \
    }

TILED(attend, 32)
TILED(attend, 64)
TILED(attend_queries_backward, 32)
TILED(attend_queries_backward, 64)
TILED(attend_keys_backward, 32)
TILED(attend_keys_backward, 64)

#endif
