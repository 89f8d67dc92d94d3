// What all kernels share: the number format, eight values at a time, sums in a fixed order, and dropout.
#pragma once

#define UNROLLED _Pragma("unroll")
#define EACH(index, count) UNROLLED for (int index = 0; index < (count); index++)

constexpr unsigned ALL_LANES = 0xFFFFFFFF;
constexpr float LOG2_E = 1.44269504089f;

// Rows and parameters start at multiples of eight elements, and may be read up to the next multiple.
struct Eight {
    float values[8];
    DEVICE float &operator[](int index) { return values[index]; }
    DEVICE float operator[](int index) const { return values[index]; }
};

// The stride of rows of this width.
DEVICE int padded(int width) { return (width + 7) / 8 * 8; }

DEVICE Eight load(const float *source) {
    const float4 low = ((const float4 *)source)[0], high = ((const float4 *)source)[1];
    return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
}

DEVICE void store(float *target, const Eight &values) {
    ((float4 *)target)[0] = {values[0], values[1], values[2], values[3]};
    ((float4 *)target)[1] = {values[4], values[5], values[6], values[7]};
}

DEVICE float widen(float value) { return value; }

#ifdef FORMAT_f32
typedef float Element;

DEVICE Element narrow(float value) { return value; }
#else
typedef uint16_t Element;

DEVICE Element narrow(float value) { return Element(pack(value, 0)); }
DEVICE float low_of(uint32_t pair) { return widen(Element(pair)); }
DEVICE float high_of(uint32_t pair) { return widen(Element(pair >> 16)); }

DEVICE Eight load(const Element *source) {
    const uint4 pairs = *(const uint4 *)source;
    return {{low_of(pairs.x), high_of(pairs.x), low_of(pairs.y), high_of(pairs.y), low_of(pairs.z), high_of(pairs.z),
             low_of(pairs.w), high_of(pairs.w)}};
}

DEVICE void store(Element *target, const Eight &values) {
    *(uint4 *)target = {pack(values[0], values[1]), pack(values[2], values[3]), pack(values[4], values[5]),
                        pack(values[6], values[7])};
}
#endif

// The first of this thread's eight elements, in a kernel that treats them all alike.
DEVICE size_t first_element() { return 8 * (size_t(blockIdx.x) * blockDim.x + threadIdx.x); }

struct Sum {
    DEVICE float operator()(float first, float second) const { return first + second; }
};

struct Most {
    DEVICE float operator()(float first, float second) const { return fmaxf(first, second); }
};

// Over each `LANES` neighbouring lanes. All of them get the same bits.
template <int LANES, class Combine> DEVICE float across_lanes(float value, Combine combine) {
    UNROLLED for (int distance = LANES / 2; distance > 0; distance /= 2) {
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    }
    return value;
}

// Every thread of the block must call this.
template <class Combine> DEVICE float across_block(float value, Combine combine) {
    __shared__ float of_warps[32];
    value = across_lanes<32>(value, combine);
    __syncthreads();
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warps[0];
    for (unsigned warp = 1; warp < blockDim.x / 32; warp++) value = combine(value, of_warps[warp]);
    return value;
}

// `RowMask` of ops/random.rs.
struct Dropout {
    const uint32_t *keys;
    uint32_t site, threshold;
    float scale;

    static DEVICE uint32_t mix(uint32_t bits) {
        bits = (bits ^ (bits >> 16)) * 0x7FEB352Du;
        bits = (bits ^ (bits >> 15)) * 0x846CA68Bu;
        return bits ^ (bits >> 16);
    }

    DEVICE uint32_t stream(size_t row, uint32_t head = 0) const { return mix(keys[row] ^ mix(site + head)); }

    // The random bits of columns `2 * pair` and `2 * pair + 1`.
    static DEVICE uint32_t draw(uint32_t stream, uint32_t pair) { return mix(stream + pair * 0x9E3779B9u); }

    DEVICE bool keeps(uint32_t drawn, int odd) const { return (odd ? drawn >> 16 : drawn & 0xFFFF) >= threshold; }

    DEVICE float factor(uint32_t stream, uint32_t column) const {
        return keeps(draw(stream, column / 2), column % 2) ? scale : 0.0f;
    }

    // A scale of one means no dropout, and then there may be no keys.
    DEVICE void apply(Eight &values, size_t row, int column) const {
        if (scale == 1) return;
        const uint32_t of_row = stream(row);
        EACH(i, 8) values[i] *= keeps(draw(of_row, column / 2 + i / 2), i % 2) ? scale : 0.0f;
    }
};

// What a step keeps on the device, so that the host need not ask. `StepState` of adamw.rs.
struct StepState {
    float loss, loss_scale;
    uint32_t calm_steps;
    // The rest describes the latest update.
    float step_loss, gradient_norm, multiplier;
    uint32_t is_taken, has_overflowed;
};
