// Every kernel, for one number format: build.rs compiles this file with FORMAT set to bf16, fp16 and f32.

// The emulator under tests/gpu brings its own.
#ifdef __CUDACC__
#include "instructions.cuh"
#endif

#include "adamw.cuh"
#include "attention.cuh"
#include "attention_tiled.cuh"
#include "cross_entropy.cuh"
#include "gru.cuh"
#include "linear.cuh"
#include "muon.cuh"
#include "norm.cuh"
#include "pooling.cuh"
#include "rotary.cuh"
#include "rows.cuh"
