// The Hopper instructions that warpgroups.cuh and its kernels use, one function each.
#pragma once
#include "runtime/runtime.cuh"

#include <cuda.h>

namespace dnt {

// Barriers (mbarrier objects) and buffers are shared-memory addresses.

__device__ inline void barrier_init(unsigned barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

__device__ inline void publish_barriers() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void barrier_arrive(unsigned barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ inline void barrier_expect(unsigned barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

__device__ inline void barrier_wait(unsigned barrier, int parity) {
    asm volatile("{ .reg .pred done; WAIT: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], "
                 "%1; @!done bra WAIT; }" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

// Whether barrier_wait would return at once.
__device__ inline bool barrier_test(unsigned barrier, int parity) {
    unsigned done;
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2; "
                 "selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return done;
}

// True in one lane of a converged warp. Unlike a test of the lane, it lets the compiler keep what
// follows in uniform registers.
__device__ inline bool elect_one() {
    unsigned elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
                 : "=r"(elected));
    return elected;
}

// Lets it start before this kernel has reached await_previous_kernel(). It still waits there
// itself.
__device__ inline void start_next_kernel() {
    asm volatile("griddepcontrol.launch_dependents;");
}

__device__ inline void prefetch_tensor_map(const CUtensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

__device__ inline void tma_load_bytes(unsigned target, const void *source, int bytes,
                                      unsigned barrier) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(target),
        "l"(source), "r"(bytes), "r"(barrier)
        : "memory");
}

__device__ inline void tma_load_rows(unsigned target, const CUtensorMap &map, int channel,
                                     int pixel, unsigned barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3}], [%4];" ::"r"(target),
                 "l"(&map), "r"(channel), "r"(pixel), "r"(barrier)
                 : "memory");
}

// One tap of consecutive windows, from the one whose corner is (n, y, x) on.
__device__ inline void tma_load_im2col(unsigned target, const CUtensorMap &map, int channel, int x,
                                       int y, int n, int dx, int dy, unsigned barrier) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8};" ::"r"(target),
        "l"(&map), "r"(channel), "r"(x), "r"(y), "r"(n), "r"(barrier), "h"(uint16_t(dx)),
        "h"(uint16_t(dy))
        : "memory");
}

__device__ inline void store_shared(unsigned address, const unsigned (&words)[4]) {
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(words[0]),
                 "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
}

__device__ inline void store_shared(unsigned address, const unsigned (&words)[2]) {
    asm volatile("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(address), "r"(words[0]), "r"(words[1])
                 : "memory");
}

// Waits for all the cluster's threads that have not left. It orders no accesses, but afterwards
// the other blocks' barriers are ready for use.
__device__ inline void meet_cluster() {
    asm volatile("fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; "
                 "barrier.cluster.wait;" ::
                     : "memory");
}

// The same place in the shared memory of another of the cluster's blocks.
__device__ inline unsigned in_block(unsigned address, int rank) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
}

// The barrier, of the same block as the target, counts the bytes.
__device__ inline void send_to_block(unsigned target, const float *four, unsigned barrier) {
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], "
                 "{%1, %2, %3, %4}, [%5];" ::"r"(target),
                 "f"(four[0]), "f"(four[1]), "f"(four[2]), "f"(four[3]), "r"(barrier)
                 : "memory");
}

template <int Count>
__device__ inline void take_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
__device__ inline void yield_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

constexpr int DESCRIPTOR_UNIT = 16; // bytes

// A wgmma matrix descriptor is two words: where the matrix starts in shared memory, and
// its layout. Rows of 32, 64 or 128 bytes are swizzled at that width.
__device__ inline unsigned matrix_start(unsigned address) {
    constexpr unsigned WITHIN_BLOCK = (1 << 18) - 1; // the bits above name the cluster's block
    return (address & WITHIN_BLOCK) / DESCRIPTOR_UNIT;
}

constexpr __host__ __device__ unsigned matrix_layout(int row_bytes) {
    unsigned swizzle = row_bytes == 128  ? 1
                       : row_bytes == 64 ? 2
                                         : 3,
             eight_rows = row_bytes * 8 / DESCRIPTOR_UNIT;
    return swizzle << 30 | eight_rows;
}

__device__ inline uint64_t matrix(unsigned start, unsigned layout) {
    uint64_t descriptor;
    asm("mov.b64 %0, {%1, %2};" : "=l"(descriptor) : "r"(start), "r"(layout));
    return descriptor;
}

__device__ inline void wgmma_begin() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
__device__ inline void wgmma_commit() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
template <int Pending>
__device__ inline void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Keeps the compiler from moving uses of the sums across the asynchronous products.
template <int Slabs, int Count>
__device__ inline void pin(float (&sums)[Slabs][Count]) {
#pragma unroll
    for (auto &slab : sums)
#pragma unroll
        for (float &sum : slab)
            asm volatile("" : "+f"(sum)::"memory");
}

template <int Slabs, int Count>
__device__ inline void pin(int (&sums)[Slabs][Count]) {
#pragma unroll
    for (auto &slab : sums)
#pragma unroll
        for (int &sum : slab)
            asm volatile("" : "+r"(sum)::"memory");
}

#define DNT_NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define DNT_NAMES_32                                                                               \
    DNT_NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, "   \
                 "%31"
#define DNT_NAMES_64                                                                               \
    DNT_NAMES_32                                                                                   \
    ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"             \
    ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define DNT_NAMES_128                                                                              \
    DNT_NAMES_64                                                                                   \
    ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"             \
    ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"             \
    ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, "     \
    "%111"                                                                                         \
    ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, "       \
    "%126, %127"
#define DNT_SUMS_4(r, i) r(sums[i]), r(sums[(i) + 1]), r(sums[(i) + 2]), r(sums[(i) + 3])
#define DNT_SUMS_8(r, i) DNT_SUMS_4(r, i), DNT_SUMS_4(r, (i) + 4)
#define DNT_SUMS_16(r, i) DNT_SUMS_8(r, i), DNT_SUMS_8(r, (i) + 8)
#define DNT_SUMS_32(r, i) DNT_SUMS_16(r, i), DNT_SUMS_16(r, (i) + 16)
#define DNT_SUMS_64(r, i) DNT_SUMS_32(r, i), DNT_SUMS_32(r, (i) + 32)
#define DNT_SUMS_128(r, i) DNT_SUMS_64(r, i), DNT_SUMS_64(r, (i) + 64)

// sums += a (64 rows) times b (width rows), over 32 bytes of each row. a is in shared memory, or in
// registers as for mma.sync. The operands after the sums have the numbers that are given last.
#define DNT_DEFINE_WGMMA(width, count, second, third, fourth, fifth)                               \
    __device__ inline void wgmma(float(&sums)[count], uint64_t a, uint64_t b) {                    \
        asm volatile(DNT_WGMMA(width, "k16.f32.f16.f16", count) "%" #count ", %" #second           \
                                                                ", 1, 1, 1, 0, 0;"                 \
                     : DNT_SUMS_##count("+f", 0)                                                   \
                     : "l"(a), "l"(b));                                                            \
    }                                                                                              \
    __device__ inline void wgmma(int(&sums)[count], uint64_t a, uint64_t b) {                      \
        asm volatile(DNT_WGMMA(width, "k32.s32.s8.s8", count) "%" #count ", %" #second ", 1;"      \
                     : DNT_SUMS_##count("+r", 0)                                                   \
                     : "l"(a), "l"(b));                                                            \
    }                                                                                              \
    __device__ inline void wgmma(float(&sums)[count], const unsigned(&a)[4], uint64_t b) {         \
        asm volatile(DNT_WGMMA(width, "k16.f32.f16.f16", count)                                    \
                         DNT_FROM_REGISTERS(count, second, third, fourth, fifth) ", 1, 1, 1, 0;"   \
                     : DNT_SUMS_##count("+f", 0)                                                   \
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));                        \
    }                                                                                              \
    __device__ inline void wgmma(int(&sums)[count], const unsigned(&a)[4], uint64_t b) {           \
        asm volatile(DNT_WGMMA(width, "k32.s32.s8.s8", count)                                      \
                         DNT_FROM_REGISTERS(count, second, third, fourth, fifth) ", 1;"            \
                     : DNT_SUMS_##count("+r", 0)                                                   \
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));                        \
    }
#define DNT_WGMMA(width, types, count)                                                             \
    "wgmma.mma_async.sync.aligned.m64n" #width types " {" DNT_NAMES_##count "}, "
#define DNT_FROM_REGISTERS(a0, a1, a2, a3, b) "{%" #a0 ", %" #a1 ", %" #a2 ", %" #a3 "}, %" #b

DNT_DEFINE_WGMMA(32, 16, 17, 18, 19, 20)
DNT_DEFINE_WGMMA(64, 32, 33, 34, 35, 36)
DNT_DEFINE_WGMMA(128, 64, 65, 66, 67, 68)
DNT_DEFINE_WGMMA(256, 128, 129, 130, 131, 132)

} // namespace dnt
