// The bottleneck kernel. A block takes a tile of one picture, laid out as plan.cuh says.
//
// Each warp expands a plane by itself and convolves it in place, so those two steps need no barrier
// between them, and their weights stay in registers. Then all warps project all planes.
//
// The depthwise step runs on tensor cores too, with each tap's weights as a diagonal matrix. Its
// zeros also turn an infinite value into NaN, which every later step hands on to the output. So
// only the output is watched for overflow.
#include "conv/bottleneck/bottleneck.cuh"
#include "conv/bottleneck/planes.cuh"
#include "conv/bottleneck/projection.cuh"
#include "conv/copies.cuh"

namespace dnt {
namespace {

using namespace bottleneck;

struct Transfer {
    char *target;
    const void *source;
    bool exists; // or else it is zeros
};

// Copies the chunks that `locate` finds for start, start + step and so on.
template <class Locate>
__device__ inline void copy_chunks(int start, int end, int step, Locate locate) {
    constexpr int AT_ONCE = Copies<1>::ASYNCHRONOUS ? 1 : 4;
#pragma unroll 1
    for (int first = start; first < end; first += AT_ONCE * step) {
        Copies<AT_ONCE> copies;
        Transfer transfers[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE && (i == 0 || first + i * step < end); i++) {
            transfers[i] = locate(first + i * step);
            copies.start(i, transfers[i].target, transfers[i].source, transfers[i].exists,
                         CHUNK_BYTES);
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE && (i == 0 || first + i * step < end); i++)
            copies.end(i, transfers[i].target);
    }
}

__device__ inline void copy_projection_weights(const Job &job, char *shared) {
    const Plan &plan = job.plan;
    const Layer<half> &layer = job.projection;
    copy_chunks(int(threadIdx.x), plan.weight_rows() * plan.planes, int(blockDim.x), [&](int row) {
        int plane = job.planes.split(row);
        // Of two packs, row 8 p + 2 t + i is to give channel 4 t + 2 p + i.
        int output =
            plan.packs == 1 ? row : (row & ~0b1110) | (row & 0b0110) << 1 | (row & 0b1000) >> 2;
        return Transfer{
            shared + (plane * plan.plane_bytes + (plan.halo_pixels + row) * CHUNK_BYTES),
            layer.weights +
                packed_index(layer.outputs, output_of_row(output), plane * DNT_CHANNEL_PACK),
            true};
    });
}

// A thread takes one chunk of a row, in row after row. Without an expansion, the input's planes are
// the ones to convolve.
template <int Size, int Stride>
__device__ inline void copy_input(const Job &job, char *shared, Corner tile) {
    const Plan &plan = job.plan;
    const dnt_tensor &in = job.in;
    auto *masks = reinterpret_cast<int8_t *>(shared + plan.masks_at);
    int top = tile.y * Stride - Size / 2, first = 0;
#pragma unroll 1
    do {
        int row = first + int(threadIdx.x), cell = job.row_chunks.split(row);
        int plane = job.loaded_planes.split(cell), channel = plane * DNT_CHANNEL_PACK;
        int x = tile.x * Stride - Size / 2 +
                (Stride == 1 || cell < plan.even_width ? Stride * cell
                                                       : 2 * (cell - plan.even_width) + 1);
        unsigned height = unsigned(x) < unsigned(in.w) && channel < in.c ? in.h : 0;
        bool masks_pixel = plan.input_planes && plane == 0;
        char *target = shared + (plan.input_planes ? plan.inputs_at + plane * plan.input_plane_bytes
                                                   : plane * plan.plane_bytes);
        int start = ((tile.n * in.h + top) * in.w + x) * in.pitch + channel;
        int end = row < job.rows_at_once ? plan.halo_height : 0, row_pitch = in.w * in.pitch;
        copy_chunks(row, end, job.rows_at_once, [&](int y) {
            int pixel = y * plan.halo_width + cell;
            bool inside = unsigned(top + y) < height;
            if (masks_pixel) masks[pixel] = inside ? -1 : 0;
            return Transfer{target + pixel * CHUNK_BYTES,
                            static_cast<const half *>(in.data) + (start + y * row_pitch), inside};
        });
        first += int(blockDim.x);
    } while (first < job.row_chunks.value);
}

template <int Size, int Stride, int Rows>
__global__ __launch_bounds__(most_warps(Size, DNT_ARCHITECTURE) * WARP_SIZE,
                             1) void convolve_bottleneck(Job job) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 750
    extern __shared__ __align__(CHUNK_BYTES) char memory[];
    const Plan &plan = job.plan;
    // The shuffles show the compiler that a warp's lanes stay together, and keep it from working
    // the address out again in every loop.
    int warp = __shfl_sync(FULL_WARP, int(threadIdx.x / WARP_SIZE), 0);
    char *shared = static_cast<char *>(
        __cvta_shared_to_generic(__shfl_sync(FULL_WARP, shared_address(memory), 0)));
    Corner tile;
    tile.n = int(job.reversed ? gridDim.x - 1 - blockIdx.x : blockIdx.x);
    tile.x = job.across.split(tile.n) * plan.width;
    tile.y = job.down.split(tile.n) * plan.height;

    Expansion expansion;
    Depthwise<Size, Stride, Rows> depthwise;
    expansion.load(job, min(warp, plan.planes - 1));
    depthwise.load(job, min(warp, plan.planes - 1));
    copy_projection_weights(job, shared);
    await_previous_kernel();
    copy_input<Size, Stride>(job, shared, tile);
    Copies<1>::commit();
    Copies<1>::await<0>(0);
    __syncthreads();

    // Each step's next weights arrive during the other step.
#pragma unroll 1
    for (int plane = warp; plane < plan.planes; plane += plan.warps) {
        unsigned start = shared_address(shared) + plane * plan.plane_bytes;
        int next = plane + plan.warps;
        expansion.run(job, shared, start);
        if (next < plan.planes) expansion.load(job, next);
        depthwise.run(job, start);
        if (next < plan.planes) depthwise.load(job, next);
    }
    __syncthreads();

    if (plan.packs == 1)
        project<Stride, Rows, 1>(job, shared_address(shared), tile, warp);
    else
        project<Stride, Rows, 2>(job, shared_address(shared), tile, warp);
#endif
}

template <int Size, int Stride>
auto kernel_for(const Plan &plan) {
    return plan.rows == 1 ? convolve_bottleneck<Size, Stride, 1>
                          : convolve_bottleneck<Size, Stride, MOST_COLUMN_ROWS>;
}

} // namespace

dnt_status run_bottleneck(const dnt_task &task, Queue queue) {
    Plan plan(task.op.convolution, Tiling::of(task.kernel));
    Job job(task, plan);
    unsigned tiles = job.across.value * job.down.value * task.output.n;
    auto kernel = plan.size == 3
                      ? (plan.stride == 1 ? kernel_for<3, 1>(plan) : kernel_for<3, 2>(plan))
                      : (plan.stride == 1 ? kernel_for<5, 1>(plan) : kernel_for<5, 2>(plan));
    return launch(kernel, {tiles, unsigned(plan.warps * WARP_SIZE), queue, plan.shared_bytes}, job);
}

} // namespace dnt
