// Stands in for cuBLASLt, whose matrices lie by columns. The prototypes are NVIDIA's own.

#include <cublasLt.h>

#include "emulator.h"

namespace {

constexpr cublasStatus_t OK = CUBLAS_STATUS_SUCCESS;

struct Layout {
    cudaDataType type;
    size_t rows, columns, leading;

    size_t width() const { return type == CUDA_R_32F ? 4 : 2; }
    size_t bytes() const { return ((columns - 1) * leading + rows) * width(); }

    float get(const void *data, size_t row, size_t column) const {
        const size_t at = column * leading + row;
        if (type == CUDA_R_32F) return ((const float *)data)[at];
        return (type == CUDA_R_16F ? from_fp16 : from_bf16)(((const uint16_t *)data)[at]);
    }

    void put(void *data, size_t row, size_t column, float value) const {
        const size_t at = column * leading + row;
        if (type == CUDA_R_32F) ((float *)data)[at] = value;
        else ((uint16_t *)data)[at] = (type == CUDA_R_16F ? to_fp16 : to_bf16)(value);
    }

    // Transposed if asked, and by columns with no gaps.
    std::vector<float> operand(const void *data, bool is_transposed) const {
        std::vector<float> values(rows * columns);
        for (size_t column = 0; column < columns; column++) for (size_t row = 0; row < rows; row++) {
            values[is_transposed ? row * columns + column : column * rows + row] = get(data, row, column);
        }
        return values;
    }
};

struct Operation {
    int32_t transposes[2] = {CUBLAS_OP_N, CUBLAS_OP_N};
    uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    const void *bias = nullptr;
};

struct Wishes {
    uint64_t workspace = 0;
    uint32_t reductions = 0, alignments[4] = {256, 256, 256, 256};
};

// What the choice took for granted.
struct Algorithm {
    Wishes wishes;
    uint64_t bias_alignment, problem;
};
static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t));

template <class T> cublasStatus_t assign(T &field, const void *value, size_t bytes) {
    return REQUIRE(bytes == sizeof(T)), memcpy(&field, value, bytes), OK;
}

// Checks that a problem is one that cuBLASLt takes, and returns a hash of it.
uint64_t validate(const Operation &operation, const Layout &a, const Layout &b, const Layout &c, const Layout &d) {
    const auto [flips_a, flips_b] = operation.transposes;
    REQUIRE(has_context() && flips_a <= CUBLAS_OP_T && flips_b <= CUBLAS_OP_T);
    REQUIRE(a.type == b.type && c.type == d.type && (d.type == a.type || d.type == CUDA_R_32F));
    REQUIRE((flips_a ? a.columns : a.rows) == d.rows && (flips_b ? b.rows : b.columns) == d.columns);
    REQUIRE((flips_a ? a.rows : a.columns) == (flips_b ? b.columns : b.rows));
    REQUIRE(c.rows == d.rows && c.columns == d.columns);
    REQUIRE(operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT || operation.epilogue == CUBLASLT_EPILOGUE_BIAS);
    uint64_t hash = 4 * operation.epilogue + 2 * flips_a + flips_b;
    for (const Layout &layout : {a, b, c, d}) {
        // Tensor cores need this.
        REQUIRE(layout.leading * layout.width() % 16 == 0);
        // And their fast kernels this, which counts where a side is long.
        REQUIRE(layout.rows <= 1024 || layout.rows % 8 == 0);
        // An algorithm serves a few rows less, too.
        for (uint64_t part : {size_t(layout.type), layout.rows, (layout.columns + 63) / 64, layout.leading}) {
            hash = hash * 1000003 + part;
        }
    }
    return hash;
}

} // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
    REQUIRE(has_context());
    return *handle = cublasLtHandle_t(new int), OK;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return delete (int *)handle, OK; }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return delete (Layout *)layout, OK; }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) { return delete (Operation *)operation, OK; }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t those) { return delete (Wishes *)those, OK; }

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *wishes) {
    return *wishes = cublasLtMatmulPreference_t(new Wishes), OK;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
    REQUIRE(type == CUDA_R_32F || type == CUDA_R_16F || type == CUDA_R_16BF);
    REQUIRE(rows > 0 && columns > 0 && leading >= int64_t(rows));
    return *layout = cublasLtMatrixLayout_t(new Layout{type, rows, columns, size_t(leading)}), OK;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation, cublasComputeType_t sums, cudaDataType scale) {
    REQUIRE(sums == CUBLAS_COMPUTE_32F && scale == CUDA_R_32F);
    return *operation = cublasLtMatmulDesc_t(new Operation), OK;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle, cublasLtMatmulDescAttributes_t name,
                                              const void *value, size_t bytes) {
    Operation &operation = *(Operation *)handle;
    if (name == CUBLASLT_MATMUL_DESC_TRANSA) return assign(operation.transposes[0], value, bytes);
    if (name == CUBLASLT_MATMUL_DESC_TRANSB) return assign(operation.transposes[1], value, bytes);
    if (name == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(operation.epilogue, value, bytes);
    return REQUIRE(name == CUBLASLT_MATMUL_DESC_BIAS_POINTER), assign(operation.bias, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t name, const void *value,
                                                    size_t bytes) {
    Wishes &wishes = *(Wishes *)handle;
    if (name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return assign(wishes.workspace, value, bytes);
    if (name == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) return assign(wishes.reductions, value, bytes);
    const unsigned matrix = name - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    return REQUIRE(matrix < 4), assign(wishes.alignments[matrix], value, bytes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t handle, cublasLtMatrixLayout_t a,
                                              cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                                              cublasLtMatrixLayout_t d, cublasLtMatmulPreference_t wishes, int,
                                              cublasLtMatmulHeuristicResult_t *best, int *count) {
    const Operation &operation = *(Operation *)handle;
    const uint64_t bias = uint64_t(operation.bias) | 256;
    const uint64_t problem = validate(operation, *(Layout *)a, *(Layout *)b, *(Layout *)c, *(Layout *)d);
    *best = {}, *count = 1;
    return *(Algorithm *)&best->algo = {*(Wishes *)wishes, bias & -bias, problem}, OK;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t handle, const void *alpha_place, const void *a,
                              cublasLtMatrixLayout_t a_layout, const void *b, cublasLtMatrixLayout_t b_layout,
                              const void *beta_place, const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *chosen, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
    const Operation operation = *(Operation *)handle;
    const Algorithm &algorithm = *(const Algorithm *)chosen;
    const Layout layouts[] = {*(Layout *)a_layout, *(Layout *)b_layout, *(Layout *)c_layout, *(Layout *)d_layout};
    const Layout &out = layouts[3];
    REQUIRE(algorithm.problem == validate(operation, layouts[0], layouts[1], layouts[2], out));
    const bool has_bias = operation.epilogue == CUBLASLT_EPILOGUE_BIAS;
    if (has_bias && (out.rows == 1 || out.columns == 1)) return CUBLAS_STATUS_NOT_SUPPORTED;
    REQUIRE(uintptr_t(workspace) % 256 == 0 && workspace_bytes >= algorithm.wishes.workspace);
    require_allocated(workspace, workspace_bytes);
    const void *places[] = {a, b, c, d};
    for (int matrix = 0; matrix < 4; matrix++) {
        const uintptr_t start = uintptr_t(places[matrix]), end = start + layouts[matrix].bytes();
        REQUIRE(start % algorithm.wishes.alignments[matrix] == 0);
        REQUIRE((matrix >= 2 && places[matrix] == d) || end <= uintptr_t(d) || start >= uintptr_t(d) + out.bytes());
        require_allocated(places[matrix], end - start);
    }
    if (has_bias) require_allocated(operation.bias, out.rows * out.width());
    REQUIRE(!has_bias || uintptr_t(operation.bias) % algorithm.bias_alignment == 0);

    const float alpha = *(const float *)alpha_place, beta = *(const float *)beta_place;
    launch(stream, [=] {
        const auto left = layouts[0].operand(a, operation.transposes[0]);
        const auto right = layouts[1].operand(b, operation.transposes[1]);
        const size_t rows = out.rows, depth = left.size() / rows;
        for (size_t column = 0; column < out.columns; column++) {
            std::vector<float> sums(rows);
            for (size_t k = 0; k < depth; k++) {
                const float factor = right[column * depth + k];
                for (size_t row = 0; row < rows; row++) sums[row] += left[k * rows + row] * factor;
            }
            for (size_t row = 0; row < rows; row++) {
                const float before = beta ? beta * layouts[2].get(c, row, column) : 0;
                out.put(d, row, column, alpha * sums[row] + before + (has_bias ? out.get(operation.bias, row, 0) : 0));
            }
        }
    });
    return OK;
}
