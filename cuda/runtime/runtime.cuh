// What every kernel file needs: the card's facts, errors, launching, and a few device helpers.
#pragma once
#include "core/backend.h"

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#define DNT_CUDA(call) DNT_TRY(dnt::check((call), #call))

// Lets a kernel index an argument without first copying it to the stack.
#if CUDART_VERSION >= 11070 && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700)
#define DNT_IN_PLACE const __grid_constant__
#else
#define DNT_IN_PLACE const
#endif

// What the code is being compiled for, such as 75. The host's pass needs some value.
#ifdef __CUDA_ARCH__
#define DNT_ARCHITECTURE (__CUDA_ARCH__ / 10)
#else
#define DNT_ARCHITECTURE 80
#endif

namespace dnt {

dnt_status check(cudaError_t error, const char *action);

// While any thread captures a stream in the default mode, as PyTorch does, CUDA refuses every
// thread's calls that allocate or wait, and spoils the capture too. This exempts the calls that
// this thread makes while it lives. That is safe, since none of them touches another owner's
// stream.
class RelaxedCapture {
  public:
    RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
    RelaxedCapture(const RelaxedCapture &) = delete;
    ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

  private:
    cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

struct Card {
    bool known;
    bool hopper;       // wgmma kernels run here
    bool tensor_cores; // in the hardware, whether or not its kernels use them
    char name[256];
    int capability; // such as 86
    int multiprocessors;
    int kilohertz, memory_kilohertz, memory_bus_bits;
    int shared_per_block, shared_per_multiprocessor;
    int shared_reserved;   // by CUDA, for each block
    int code;              // the architecture that its kernels were compiled for, such as 75
    cudaMemPool_t scratch; // keeps its memory, unlike the default pool; null without pools
};

// The current device. Fails if no kernel of this build runs there.
dnt_status find_card(Card &card);
// For callers behind the backend's select(), which has succeeded.
Card current_card();

// Device memory for the work queued on a stream while this lives. Maxwell and vGPUs have no memory
// pools, so there its end waits for the stream. Only unusually large jobs need any.
class Scratch {
  public:
    explicit Scratch(cudaStream_t stream) : stream_(stream) {}
    Scratch(const Scratch &) = delete;
    ~Scratch();
    dnt_status allocate(size_t bytes);
    void *data() const { return data_; }

  private:
    cudaStream_t stream_;
    void *data_ = nullptr;
    bool is_pooled_ = false;
};

// Where a kernel goes: onto a stream, or into a CUDA graph as a new node without edges.
struct Queue {
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphNode_t *node = nullptr;

    Queue(cudaStream_t target) : stream(target) {}
    Queue(cudaGraph_t target, cudaGraphNode_t *added) : graph(target), node(added) {}
};

struct Grid {
    dim3 blocks, threads;
    Queue queue;
    int shared = 0;
    bool pdl = false; // programmatic dependent launch on a stream; see await_previous_kernel()
    int cluster = 1;
};

dnt_status launch_raw(const void *kernel, const Grid &grid, void **arguments);

template <class T>
struct Exactly {
    using type = T;
};

template <class... Parameters>
dnt_status launch(void (*kernel)(Parameters...), const Grid &grid,
                  typename Exactly<Parameters>::type... arguments) {
    void *pointers[] = {&arguments...};
    return launch_raw(reinterpret_cast<const void *>(kernel), grid, pointers);
}

// One thread an item, for a step of the network.
inline Grid flat_grid(int items, Queue queue, int threads = 128) {
    return {unsigned(items - 1) / threads + 1, unsigned(threads), queue};
}

// With programmatic dependent launch, a kernel runs up to here while the previous one is still at
// work. It may read weights before, but no tensor. Every kernel that runs a task calls this.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Division of a number from 0 to 2^31 by a multiplication and a shift.
struct Divisor {
    int value = 1;
    unsigned multiplier = 0, shift = 0;

    Divisor() = default;
    explicit Divisor(int divisor) : value(divisor) {
        while ((1ull << shift) < unsigned(divisor))
            shift++;
        multiplier = unsigned((((1ull << shift) - divisor) << 32) / divisor + 1);
    }
    __device__ int divide(int n) const {
        return int((__umulhi(n, multiplier) + unsigned(n)) >> shift);
    }
    // Divides n in place and returns the remainder.
    __device__ int split(int &n) const {
        int whole = n;
        n = divide(n);
        return whole - n * value;
    }
};

// Elements that one instruction loads or stores.
template <class T, int Count>
struct alignas(sizeof(T) * Count > 16 ? 16 : sizeof(T) * Count) Pack {
    T at[Count];
};

template <int Count, class T>
__device__ inline Pack<T, Count> load_pack(const T *from) {
    return *reinterpret_cast<const Pack<T, Count> *>(from);
}

template <int Count, class T>
__device__ inline void store_pack(T *to, const Pack<T, Count> &pack) {
    *reinterpret_cast<Pack<T, Count> *>(to) = pack;
}

__host__ __device__ inline bool is_aligned(const void *pointer, size_t bytes) {
    return uintptr_t(pointer) % bytes == 0;
}

constexpr int WARP_SIZE = 32;
constexpr int SCHEDULERS = 4;               // of warps, in a multiprocessor
constexpr unsigned FULL_WARP = 0xffffffffu; // a mask of all its lanes
constexpr float HALF_OVERFLOW = 65520;      // the least that rounds to infinity

__device__ inline int lane_in_warp() {
    return int(threadIdx.x % WARP_SIZE);
}

} // namespace dnt
