// Stands in for NCCL between processes, through files in the working folder. The prototypes are NVIDIA's own.
//
// A rank gives its values as early as a GPU may, and takes the result as late.

#include <cuda.h>
#include <nccl.h>
#include <unistd.h>

#include <fstream>

#include "emulator.h"

struct ncclComm {
    std::string folder;
    int count, rank, calls = 0;

    // Gives these bytes to the others, and returns a way to read any rank's.
    auto exchange(const void *own, size_t bytes) {
        const std::string stem = folder + "/" + std::to_string(calls++) + "-", name = stem + std::to_string(rank);
        std::ofstream(name + ".part").write((const char *)own, bytes);
        REQUIRE(rename((name + ".part").c_str(), name.c_str()) == 0);
        return [=](int other, void *out) {
            while (access((stem + std::to_string(other)).c_str(), F_OK)) usleep(1000);
            std::ifstream file(stem + std::to_string(other));
            REQUIRE(file.read((char *)out, bytes) && file.peek() == EOF);
        };
    }

    auto exchange(const void *own, size_t bytes, cudaStream_t stream) {
        require_allocated(own, bytes);
        REQUIRE(cuStreamSynchronize(stream) == CUDA_SUCCESS);
        return exchange(own, bytes);
    }
};

const char *ncclGetErrorString(ncclResult_t) { return "invalid usage"; }
ncclResult_t ncclGetUniqueId(ncclUniqueId *id) { return mkdtemp(strcpy(id->internal, "nccl-XXXXXX")), ncclSuccess; }
ncclResult_t ncclGroupStart() { return ncclSuccess; }
ncclResult_t ncclGroupEnd() { return ncclSuccess; }
ncclResult_t ncclCommAbort(ncclComm_t ranks) { return delete ranks, ncclSuccess; }

ncclResult_t ncclCommInitRank(ncclComm_t *ranks, int count, ncclUniqueId id, int rank) {
    REQUIRE(has_context() && rank < count);
    const auto read = (*ranks = new ncclComm{id.internal, count, rank})->exchange(&card, sizeof card);
    for (int other = 0, theirs; other < count; other++) {
        if (read(other, &theirs), other != rank && theirs == card) return ncclInvalidUsage;
    }
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *own, void *out, size_t count, ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t ranks, cudaStream_t stream) {
    REQUIRE(own == out && type == ncclFloat32 && operation == ncclSum);
    launch(stream, [=, all = ranks->count, read = ranks->exchange(own, 4 * count, stream)] {
        std::vector<float> values(count);
        read(0, out);
        for (int other = 1; other < all; other++) {
            read(other, values.data());
            for (size_t i = 0; i < count; i++) ((float *)out)[i] += values[i];
        }
    });
    return ncclSuccess;
}

ncclResult_t ncclBroadcast(const void *own, void *out, size_t count, ncclDataType_t type, int root, ncclComm_t ranks,
                           cudaStream_t stream) {
    REQUIRE(own == out && type == ncclUint8 && root < ranks->count);
    return launch(stream, [=, read = ranks->exchange(own, count, stream)] { read(root, out); }), ncclSuccess;
}
