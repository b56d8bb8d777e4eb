// Ops that only move values: copies into routes, upsampling and reorg.
#include "runtime/operators.cuh"
#include "runtime/tensor.cuh"

namespace dnt {
namespace {

// Step is DNT_CHANNEL_PACK where both views are whole packs, else 1.
template <class T, int Step>
__global__ void copy(dnt_tensor in, dnt_tensor out, Divisor repeat, float scale, Places places,
                     int *overflow) {
    Place at;
    if (!places.find_mine(at)) return;
    Pack<T, Step> values = {};
    if (at.channel < in.c)
        values = load_pack<Step>(
            address<T>(in, at.n, repeat.divide(at.y), repeat.divide(at.x), at.channel));
#pragma unroll
    for (int i = 0; i < Step; i++)
        values.at[i] = narrow<T>(float(values.at[i]) * scale, overflow);
    store_pack(const_cast<T *>(address<T>(out, at.n, at.y, at.x, at.channel)), values);
}

// See reorg() in the reference.
struct Reorg {
    Divisor walked_width, walked_height, planes, stride, in_width, in_height;
};

template <class T>
__global__ void reorg(dnt_tensor in, dnt_tensor out, Reorg by, Places places) {
    Place at;
    if (!places.find_mine(at)) return;
    int rest = at.x + out.w * (at.y + out.h * at.channel), stride = by.stride.value;
    int i = by.walked_width.split(rest), j = by.walked_height.split(rest);
    int plane = by.planes.split(rest), dx = by.stride.split(rest), dy = rest;
    int from = i * stride + dx +
               by.walked_width.value * stride *
                   (j * stride + dy + by.walked_height.value * stride * plane);
    int x = by.in_width.split(from), y = by.in_height.split(from);
    *const_cast<T *>(address<T>(out, at.n, at.y, at.x, at.channel)) =
        at.channel < out.c ? *address<T>(in, at.n, y, x, from) : T(0.0f);
}

template <class T>
dnt_status rearrange_as(const dnt_task &task, Queue queue) {
    dnt_tensor in = task.inputs[0], out = task.output, written = out;
    if (task.op.kind == DNT_OP_COPY) {
        written.c += task.op.copy.zeros;
        bool packed = in.c % DNT_CHANNEL_PACK == 0 && task.op.copy.zeros == 0 &&
                      is_aligned(in.data, DNT_CHANNEL_PACK * sizeof(T)) &&
                      is_aligned(out.data, DNT_CHANNEL_PACK * sizeof(T));
        Places places(written, packed ? DNT_CHANNEL_PACK : 1);
        return launch(packed ? copy<T, DNT_CHANNEL_PACK> : copy<T, 1>,
                      flat_grid(places.count, queue), in, out, Divisor(out.w / in.w),
                      task.op.copy.scale, places, task.overflow);
    }
    written.c = dnt_round_up(written.c, DNT_CHANNEL_PACK);
    dnt_tensor walked = task.op.kind == DNT_OP_REORG ? in : out;
    int stride = task.op.reorg.stride;
    Reorg by = {Divisor(walked.w), Divisor(walked.h), Divisor(walked.c / (stride * stride)),
                Divisor(stride),   Divisor(in.w),     Divisor(in.h)};
    Places places(written, 1);
    return launch(reorg<T>, flat_grid(places.count, queue, 256), in, out, by, places);
}

} // namespace

dnt_status rearrange(const dnt_task &task, Queue queue) {
    if (task.output.type == DNT_I8) return rearrange_as<int8_t>(task, queue);
    return task.output.type == DNT_F16 ? rearrange_as<half>(task, queue)
                                       : rearrange_as<float>(task, queue);
}

} // namespace dnt
