// Attention on tensor cores for heads 32 or 64 wide, after FlashAttention-2. No probability leaves the registers.
#pragma once

#ifndef FORMAT_f32

#include "tiles.cuh"

// The sums for a whole tile would not fit in the registers.
constexpr int HALF = TILE / 2;

// Going forward, a block takes two tiles of queries, and so a warp two sets of sixteen.
template <int DEPTH> DEVICE void attend_tiled(const AttentionProblem &whole, const Dropout &dropout) {
    __shared__ Tile<DEPTH> keys[SLOTS], values[SLOTS];
    const Part part(whole, 2);
    if (part.first >= part.length) return;
    Part sets[2] = {part, part};
    sets[1].first += TILE;
    const Held<DEPTH> queries[2] = {{sets[0], part.query(0), 3 * part.width}, {sets[1], part.query(0), 3 * part.width}};
    const float scale = part.scale * LOG2_E;
    const auto stream_of = [&](int set, int row) {
        return dropout.stream(part.start + min(own_token(sets[set]) + row, part.length - 1), blockIdx.y);
    };
    // Finite, since a tile may hold no key that a query sees.
    float most[2][2] = {{-1e30f, -1e30f}, {-1e30f, -1e30f}}, totals[2][2] = {};
    Sums<DEPTH> out[2];

    const auto fill = [&](int slot, int first) {
        keys[slot].fill(part, part.key(0), 3 * part.width, first);
        values[slot].fill(part, part.value(0), 3 * part.width, first);
    };
    sweep<2>(part, fill, [&](int slot, int first) {
        for (int half = 0; half < TILE && first + half < part.length; half += HALF) {
            Sums<HALF> of_sets[2];
            keys[slot].template compare<2>(of_sets, queries, half);
            const int key = first + half + own_column();
            EACH(set, 2) {
                Sums<HALF> &probs = of_sets[set];
                if (sets[set].hides(first + half, HALF)) EACH(block, HALF / 8) EACH(i, 4) {
                    if (!part.sees(own_token(sets[set]) + i / 2, key + 8 * block + i % 2)) probs[block][i] = -INFINITY;
                }
                EACH(row, 2) {
                    float highest = -INFINITY;
                    EACH(block, HALF / 8) EACH(odd, 2) highest = fmaxf(highest, probs[block][2 * row + odd]);
                    highest = fmaxf(most[set][row], scale * across_lanes<4>(highest, Most()));
                    const float fading = exp2_fast(most[set][row] - highest);
                    most[set][row] = highest, totals[set][row] *= fading;
                    EACH(block, DEPTH / 8) EACH(odd, 2) out[set][block][2 * row + odd] *= fading;
                    EACH(block, HALF / 8) EACH(odd, 2) {
                        float &prob = probs[block][2 * row + odd];
                        totals[set][row] += prob = exp2_fast(prob * scale - highest);
                    }
                }
                if (dropout.threshold) EACH(row, 2) {
                    const uint32_t stream = stream_of(set, row);
                    EACH(block, HALF / 8) {
                        const uint32_t drawn = dropout.draw(stream, key / 2 + 4 * block);
                        EACH(odd, 2) if (!dropout.keeps(drawn, odd)) probs[block][2 * row + odd] = 0;
                    }
                }
            }
            values[slot].template blend<2>(out, of_sets, half);
        }
    });

    EACH(set, 2) {
        EACH(row, 2) {
            const int token = own_token(sets[set]) + row;
            totals[set][row] = across_lanes<4>(totals[set][row], Sum());
            if (own_column() == 0 && token < part.length) {
                part.summaries[token] = {most[set][row] + log2f(totals[set][row]), 0, stream_of(set, row), 0};
            }
        }
        out[set].write(sets[set], part.out, part.width, dropout.scale / totals[set][0], dropout.scale / totals[set][1]);
    }
}

template <int DEPTH>
DEVICE void attend_queries_backward_tiled(const AttentionProblem &whole, const Dropout &dropout) {
    const Part part(whole);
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
            Sums<HALF> scores, slopes;
            keys[slot].template compare<1>(&scores, &queries, half);
            values[slot].template compare<1>(&slopes, &d_out, half);
            const int key = first + half + own_column();
            if (part.hides(first + half, HALF)) EACH(block, HALF / 8) EACH(i, 4) {
                if (!part.sees(own_token(part) + i / 2, key + 8 * block + i % 2)) scores[block][i] = -INFINITY;
            }
            if (dropout.threshold) EACH(block, HALF / 8) EACH(row, 2) {
                const uint32_t drawn = dropout.draw(summaries[row].stream, key / 2 + 4 * block);
                EACH(odd, 2) if (!dropout.keeps(drawn, odd)) slopes[block][2 * row + odd] = 0;
            }
            EACH(block, HALF / 8) EACH(i, 4) {
                const float prob = exp2_fast(scores[block][i] * scale - summaries[i / 2].shift);
                slopes[block][i] = prob * (dropout.scale * slopes[block][i] - summaries[i / 2].along);
            }
            keys[slot].template blend<1>(&d_queries, &slopes, half);
        }
    });
    d_queries.write(part, part.d_qkv, 3 * part.width, part.scale, part.scale);
}

// Here the rows are keys and the columns queries.
template <int DEPTH> DEVICE void attend_keys_backward_tiled(const AttentionProblem &whole, const Dropout &dropout) {
    const Part part(whole);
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
            Sums<HALF> probs, slopes;
            queries[slot].template compare<1>(&probs, &keys, half);
            d_out[slot].template compare<1>(&slopes, &values, half);
            if (part.hides(first + half, HALF)) EACH(block, HALF / 8) EACH(i, 4) {
                const int query = first + half + own_column() + 8 * block + i % 2;
                if (!part.sees(own_token(part) + i / 2, query)) probs[block][i] = -INFINITY;
            }
            const Summary *own = summaries[slot] + half + own_column();
            // A bit for each probability.
            uint32_t dropped = 0;
            if (dropout.threshold) EACH(block, HALF / 8) EACH(odd, 2) {
                const uint32_t drawn = dropout.draw(own[8 * block + odd].stream, own_token(part) / 2);
                EACH(row, 2) dropped |= uint32_t(!dropout.keeps(drawn, row)) << (4 * block + 2 * row + odd);
            }
            EACH(block, HALF / 8) EACH(odd, 2) {
                const Summary summary = own[8 * block + odd];
                EACH(row, 2) {
                    float &prob = probs[block][2 * row + odd], &slope = slopes[block][2 * row + odd];
                    const float factor = dropped >> (4 * block + 2 * row + odd) & 1 ? 0.0f : dropout.scale;
                    prob = exp2_fast(prob * scale - summary.shift);
                    slope = prob * (factor * slope - summary.along);
                    prob *= factor;
                }
            }
            d_out[slot].template blend<1>(&d_values, &probs, half);
            queries[slot].template blend<1>(&d_keys, &slopes, half);
        }
    });
    d_keys.write(part, part.d_qkv + part.width, 3 * part.width, part.scale, part.scale);
    d_values.write(part, part.d_qkv + 2 * part.width, 3 * part.width, 1, 1);
}

#define TILED(name, depth) \
    KERNEL(name##_##depth, IN_PAIRS(128), AttentionProblem whole, Dropout dropout) { \
        name##_tiled<depth>(whole, dropout); \
    }

TILED(attend, 32)
TILED(attend, 64)
TILED(attend_queries_backward, 32)
TILED(attend_queries_backward, 64)
TILED(attend_keys_backward, 32)
TILED(attend_keys_backward, 64)

#endif
