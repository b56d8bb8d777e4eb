// Copies of 16 bytes from global to shared memory that run while the thread multiplies.
#pragma once
#include "conv/gemm.cuh"

namespace dnt {

// A thread's copies into one stage. Each takes `bytes` of its chunk, if that exists, and clears the
// rest. Without cp.async they wait in registers from `start` to `end`.
template <int Count>
struct Copies {
#if __CUDA_ARCH__ >= 800
    static constexpr bool ASYNCHRONOUS = true;

    __device__ void start(int, char *target, const void *source, unsigned exists, int bytes) {
        asm volatile(
            "{ .reg .pred p; .reg .u32 n; setp.ne.u32 p, %2, 0; selp.u32 n, %3, 0, p;"
            " cp.async.cg.shared.global [%0], [%1], 16, n; }" ::"r"(shared_address(target)),
            "l"(source), "r"(exists), "r"(bytes)
            : "memory");
    }
    __device__ void keep_only(int, int) {}
    __device__ void end(int, char *) {}
    __device__ static void commit() {
        asm volatile("cp.async.commit_group;" ::: "memory");
    }
    // Until at most `pending` stages are still on their way.
    template <int Most>
    __device__ static void await(int pending) {
        if (pending >= Most || Most == 0)
            asm volatile("cp.async.wait_group %0;" ::"n"(Most) : "memory");
        else if constexpr (Most > 0)
            await<Most - 1>(pending);
    }
#else
    static constexpr bool ASYNCHRONOUS = false;
    uint4 values[Count];

    __device__ void start(int i, char *, const void *source, unsigned exists, int bytes) {
        values[i] = exists && bytes ? __ldg(static_cast<const uint4 *>(source)) : uint4{};
    }
    // Apart from `start`, which would otherwise have to wait for the load.
    __device__ void keep_only(int i, int bytes) {
        values[i] = {values[i].x, bytes > 4 ? values[i].y : 0, bytes > 8 ? values[i].z : 0,
                     bytes > 12 ? values[i].w : 0};
    }
    __device__ void end(int i, char *target) {
        *reinterpret_cast<uint4 *>(target) = values[i];
    }
    __device__ static void commit() {}
    template <int Most>
    __device__ static void await(int) {}
#endif
};

} // namespace dnt
