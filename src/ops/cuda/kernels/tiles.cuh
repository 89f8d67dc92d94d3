// Products on tensor cores, between sixteen tokens that a warp holds and a tile of tokens in shared memory.
//
// In the fragments of `mma`, lane `4g + t` holds rows `g` and `g + 8`, at columns `2t` and `2t + 1` of every eight.
// Here those two rows stand for the neighbouring tokens `2g` and `2g + 1`, which share a dropout hash as keys.
#pragma once

#include "attention.cuh"

// With asynchronous copies the next tile arrives while this one is read.
constexpr int SLOTS = AMPERE ? 2 : 1;

// The first of this lane's two tokens, and of its two columns in every eight.
DEVICE int own_token(const Part &part) { return part.first + threadIdx.x / 4 * 2; }
DEVICE int own_column() { return threadIdx.x % 4 * 2; }

DEVICE void mma(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#if AMPERE
    mma_k16(sums, a, b0, b1);
#else
    mma_k8(sums, a[0], a[1], b0);
    mma_k8(sums, a[2], a[3], b1);
#endif
}

// Sixteen bytes from `source` if `is_there`, and else zeros.
DEVICE void stage(void *target, const void *source, bool is_there) {
#if AMPERE
    copy_async(target, source, is_there ? 16 : 0);
#else
    *(uint4 *)target = is_there ? *(const uint4 *)source : uint4{0, 0, 0, 0};
#endif
}

// Calls `fill(slot, first)` and then `read(slot, first)` for each tile that the block's tokens see.
template <int SETS = 1, class Fill, class Read> DEVICE void sweep(const Part &part, Fill fill, Read read) {
    const bool has_tokens = part.first + int(threadIdx.x) / 32 * 16 < part.length;
    const int start = part.nearest(part.first) / TILE * TILE, end = part.farthest(part.first + SETS * TILE - 1);
    fill(0, start);
    for (int first = start, slot = 0; first < end; first += TILE, slot = (slot + 1) % SLOTS) {
        const bool has_next = first + TILE < end;
#if AMPERE
        await_copies();
        __syncthreads();
        if (has_next) fill(1 - slot, first + TILE);
        if (has_tokens) read(slot, first);
#else
        __syncthreads();
        if (has_tokens) read(slot, first);
        __syncthreads();
        if (has_next) fill(slot, first + TILE);
#endif
    }
}

// A warp's sixteen tokens, as left operands. Those past the sequence's end are zeros.
template <int DEPTH> struct Held {
    uint32_t parts[DEPTH / 16][4];

    DEVICE Held(const Part &part, const Element *rows, int stride) {
        EACH(step, DEPTH / 16) EACH(i, 4) {
            const int token = own_token(part) + i % 2, column = 16 * step + i / 2 * 8 + own_column();
            parts[step][i] = token < part.length ? *(const uint32_t *)(rows + token * stride + column) : 0;
        }
    }
};

// A warp's sixteen rows of sums. In `values[block][i]`, the row is `i / 2` and the column `8 * block + i % 2`,
// counting from the lane's own.
template <int COLUMNS> struct Sums {
    float values[COLUMNS / 8][4] = {};

    DEVICE float (&operator[](int block))[4] { return values[block]; }

    DEVICE void write(const Part &part, Element *rows, int stride, float first_scale, float second_scale) const {
        EACH(row, 2) {
            const int token = own_token(part) + row;
            const float scale = row ? second_scale : first_scale;
            if (token < part.length) EACH(block, COLUMNS / 8) {
                *(uint32_t *)(rows + token * stride + 8 * block + own_column()) =
                    pack(values[block][2 * row] * scale, values[block][2 * row + 1] * scale);
            }
        }
    }
};

template <int DEPTH> struct __align__(16) Tile {
    // The padding puts eight neighbouring rows in different banks.
    Element rows[TILE][DEPTH + 8];

    // With the tokens from `first`, and zeros past the sequence's end.
    DEVICE void fill(const Part &part, const Element *source, int stride, int first) {
        constexpr int ACROSS = DEPTH / 8, DOWN = 128 / ACROSS;
        const int top = threadIdx.x / ACROSS, column = threadIdx.x % ACROSS * 8;
        EACH(round, TILE / DOWN) {
            const int row = top + DOWN * round;
            const uint32_t offset = min(first + row, part.length - 1) * stride + column;
            stage(&rows[row][column], source + offset, first + row < part.length);
        }
    }

    // Adds each set of `held` times the transpose of `COUNT` rows from `first`. The sets share what is loaded.
    template <int SETS, int COUNT> DEVICE void compare(Sums<COUNT> *sums, const Held<DEPTH> *held, int first) const {
        const int lane = threadIdx.x % 32;
        EACH(step, DEPTH / 32) EACH(block, COUNT / 8) {
            uint32_t parts[4];
            load_matrices(parts, &rows[first + 8 * block + lane % 8][32 * step + lane / 8 * 8]);
            EACH(set, SETS) {
                mma(sums[set][block], held[set].parts[2 * step], parts[0], parts[1]);
                mma(sums[set][block], held[set].parts[2 * step + 1], parts[2], parts[3]);
            }
        }
    }

    // Adds each set of `weights` times `COUNT` rows from `first`.
    template <int SETS, int COUNT> DEVICE void blend(Sums<DEPTH> *sums, Sums<COUNT> *weights, int first) const {
        const int lane = threadIdx.x % 32;
        EACH(step, COUNT / 16) {
            uint32_t packed[SETS][4];
            EACH(set, SETS) EACH(i, 4) {
                const float(&own)[4] = weights[set][2 * step + i / 2];
                packed[set][i] = pack(own[i % 2 * 2], own[i % 2 * 2 + 1]);
            }
            EACH(pair, DEPTH / 16) {
                uint32_t parts[4];
                load_matrices_transposed(parts, &rows[first + 16 * step + lane % 16][16 * pair + lane / 16 * 8]);
                EACH(set, SETS) {
                    mma(sums[set][2 * pair], packed[set], parts[0], parts[1]);
                    mma(sums[set][2 * pair + 1], packed[set], parts[2], parts[3]);
                }
            }
        }
    }
};
