# Builds the emulator into OUT, under the names of the libraries that it stands in for.
CUDA_HOME ?= /usr/local/cuda
CXXFLAGS = -std=c++17 -O2 -march=native -fPIC -fno-strict-aliasing -fno-semantic-interposition -fcf-protection=none \
	-Wall -Werror -Wno-unknown-pragmas -isystem $(CUDA_HOME)/include -isystem $(CUDA_HOME)/../nccl/include
OBJECTS = $(patsubst %,$(OUT)/%.o,bf16 fp16 f32 cublas driver nccl threads)

$(OUT)/libcuda.so: $(OBJECTS)
	$(CXX) -shared -Wl,-z,nodelete,-Bsymbolic $^ -o $@
	for name in libcublasLt.so libnccl.so.2 libnvidia-ml.so libnvidia-ml.so.1; do ln -sf libcuda.so $(OUT)/$$name; done

$(OUT)/bf16.o $(OUT)/fp16.o $(OUT)/f32.o: $(OUT)/%.o: kernels.cpp emulator.h $(wildcard ../../../src/ops/cuda/kernels/*)
	$(CXX) $(CXXFLAGS) -fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error -DFORMAT=$* -DFORMAT_$* -c $< -o $@

$(OUT)/%.o: %.cpp emulator.h
	$(CXX) $(CXXFLAGS) -O3 -c $< -o $@
