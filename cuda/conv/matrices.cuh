// Operands of mma.sync in shared memory. Of an 8x8 matrix of halves, lane 4 r + t holds columns 2 t
// and 2 t + 1 of row r. Lanes 8 m to 8 m + 7 give the addresses of the rows of matrix m.
#pragma once
#include "conv/gemm.cuh"

namespace dnt {

__device__ inline void load_matrices(unsigned (&matrices)[4], unsigned address) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 750
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(matrices[0]), "=r"(matrices[1]), "=r"(matrices[2]), "=r"(matrices[3])
                 : "r"(address)
                 : "memory");
#endif
}

__device__ inline void load_matrices(unsigned (&matrices)[2], unsigned address) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 750
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
                 : "=r"(matrices[0]), "=r"(matrices[1])
                 : "r"(address)
                 : "memory");
#endif
}

// Stores pairs of matrices, at offsets from the rows that the first 16 lanes give.
class MatrixStore {
  public:
#if __CUDA_ARCH__ >= 900
    __device__ explicit MatrixStore(unsigned address) : address_(address) {}
    __device__ void store(unsigned offset, unsigned upper, unsigned lower) const {
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1,%2};" ::"r"(address_ + offset),
            "r"(upper), "r"(lower)
            : "memory");
    }

  private:
    unsigned address_;
#else
    __device__ explicit MatrixStore(unsigned address) {
        unsigned lane = threadIdx.x % WARP_SIZE, column = lane % 4 * sizeof(half2);
        upper_ = __shfl_sync(FULL_WARP, address, int(lane / 4)) + column;
        lower_ = __shfl_sync(FULL_WARP, address, int(lane / 4 + 8)) + column;
    }
    __device__ void store(unsigned offset, unsigned upper, unsigned lower) const {
        asm volatile("st.shared.b32 [%0], %1; st.shared.b32 [%2], %3;" ::"r"(upper_ + offset),
                     "r"(upper), "r"(lower_ + offset), "r"(lower)
                     : "memory");
    }

  private:
    unsigned upper_, lower_;
#endif
};

// sums[0..3] += a (16x8) times b (8x8)
__device__ inline void half_mma(float *sums, unsigned upper, unsigned lower, unsigned b) {
#if __CUDA_ARCH__ >= 750
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(upper), "r"(lower), "r"(b));
#endif
}

} // namespace dnt
