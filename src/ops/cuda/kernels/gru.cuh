// A bidirectional GRU. A block scans one sequence in one direction from end to end, so a pass is one launch.
// `gates`, `befores` and `d_sums` have all the rows of one direction, and then those of the other.
#pragma once

#include "numbers.cuh"

// As in gru.rs.
constexpr int MOST_UNITS = 2048, GRU_THREADS = 512;

struct Scan {
    uint32_t first, length;

    DEVICE size_t row(uint32_t step) const { return first + (blockIdx.y ? length - 1 - step : step); }
};

DEVICE Scan scan_of(const uint32_t *bounds) { return {bounds[blockIdx.x], bounds[blockIdx.x + 1] - bounds[blockIdx.x]}; }

DEVICE float sigmoid(float sum) { return 1 / (1 + exp2_fast(-LOG2_E * sum)); }

// A row of `gates` is reset, update, new, and the state's projection for new. Four lanes share each unit's products.
KERNEL(gru, 512, Element *out, Element *gates, Element *befores, const Element *__restrict__ input,
       const Element *__restrict__ weights, const float *__restrict__ bias, const uint32_t *bounds, int rows, int units) {
    __shared__ __align__(16) float states[2][MOST_UNITS];
    const Scan scan = scan_of(bounds);
    const int stride = padded(units), direction = blockIdx.y;
    weights += size_t(direction) * 3 * units * stride;
    bias += direction * 3 * units;
    for (int unit = threadIdx.x; unit < stride; unit += GRU_THREADS) states[0][unit] = states[1][unit] = 0;
    for (uint32_t step = 0; step < scan.length; step++) {
        __syncthreads();
        const float *before = states[step % 2];
        const size_t row = scan.row(step), kept_row = size_t(direction) * rows + row;
        for (int of_warp = threadIdx.x / 32 * 8; of_warp < units; of_warp += GRU_THREADS / 4) {
            const int unit = min(of_warp + int(threadIdx.x % 32 / 4), units - 1);
            float own[3] = {}, token[3];
            EACH(gate, 3) token[gate] = widen(input[row * padded(6 * units) + (3 * direction + gate) * units + unit]);
            for (int column = threadIdx.x % 4 * 8; column < stride; column += 32) {
                const Eight state = load(before + column);
                EACH(gate, 3) {
                    const Eight factors = load(weights + (gate * units + unit) * stride + column);
                    EACH(i, 8) own[gate] += factors[i] * state[i];
                }
            }
            EACH(gate, 3) own[gate] = across_lanes<4>(own[gate], Sum()) + bias[gate * units + unit];
            if (int(threadIdx.x % 32) == 4 * (unit - of_warp)) {
                const float reset = sigmoid(token[0] + own[0]), update = sigmoid(token[1] + own[1]);
                const float fresh = tanhf(token[2] + reset * own[2]), after = fresh + update * (before[unit] - fresh);
                const float kept[4] = {reset, update, fresh, own[2]};
                EACH(gate, 4) gates[kept_row * padded(4 * units) + gate * units + unit] = narrow(kept[gate]);
                befores[kept_row * stride + unit] = narrow(before[unit]);
                out[row * padded(2 * units) + direction * units + unit] = narrow(after);
                states[1 - step % 2][unit] = after;
            }
        }
    }
}

// In a step's product a thread takes eight columns of a slice of the weights' rows.
KERNEL(gru_backward, IN_PAIRS(512), Element *d_input, Element *d_sums, const Element *__restrict__ gates,
       const Element *__restrict__ befores, const Element *__restrict__ gradient, const Element *__restrict__ weights,
       const uint32_t *bounds, int rows, int units) {
    __shared__ float of_step[3 * MOST_UNITS];
    __shared__ __align__(16) float of_slices[8 * GRU_THREADS];
    const Scan scan = scan_of(bounds);
    const int stride = padded(units), direction = blockIdx.y, slices = min(8 * GRU_THREADS / stride, 32);
    const int slice = 8 * threadIdx.x / stride, column = 8 * threadIdx.x % stride;
    weights += size_t(direction) * 3 * units * stride;
    float carried[MOST_UNITS / GRU_THREADS] = {};
    for (uint32_t step = scan.length; step-- > 0;) {
        const size_t row = scan.row(step), kept_row = size_t(direction) * rows + row;
        EACH(part, MOST_UNITS / GRU_THREADS) {
            const int unit = part * GRU_THREADS + threadIdx.x;
            if (unit >= units) continue;
            const Element *kept = gates + kept_row * padded(4 * units) + unit;
            const float reset = widen(kept[0]), update = widen(kept[units]), fresh = widen(kept[2 * units]);
            const float d_state = carried[part] + widen(gradient[row * padded(2 * units) + direction * units + unit]);
            const float d_fresh = d_state * (1 - update) * (1 - fresh * fresh);
            carried[part] = d_state * update;
            const float d_own[3] = {d_fresh * reset * (1 - reset) * widen(kept[3 * units]),
                                    carried[part] * (1 - update) * (widen(befores[kept_row * stride + unit]) - fresh),
                                    d_fresh * reset};
            EACH(gate, 3) {
                const int at = gate * units + unit;
                of_step[at] = d_own[gate];
                d_sums[kept_row * padded(3 * units) + at] = narrow(d_own[gate]);
                d_input[row * padded(6 * units) + direction * 3 * units + at] = narrow(gate < 2 ? d_own[gate] : d_fresh);
            }
        }
        __syncthreads();
        if (slice < slices) {
            Eight sums = {};
            _Pragma("unroll 4") for (int at = slice; at < 3 * units; at += slices) {
                const Eight factors = load(weights + at * stride + column);
                EACH(i, 8) sums[i] += factors[i] * of_step[at];
            }
            store(of_slices + slice * stride + column, sums);
        }
        __syncthreads();
        EACH(part, MOST_UNITS / GRU_THREADS) {
            const int unit = part * GRU_THREADS + threadIdx.x;
            if (unit >= units) continue;
            for (int other = 0; other < slices; other++) carried[part] += of_slices[other * stride + unit];
        }
    }
}
