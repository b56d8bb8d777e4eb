// Sums, products and activations that no convolution took in.
#include "runtime/operators.cuh"
#include "runtime/tensor.cuh"

namespace dnt {
namespace {

// An absent `other` has no channels.
struct Operands {
    dnt_tensor in, other, out;
    const float *in_weights, *other_weights;
    dnt_activation activation;
};

__device__ inline float weight(const float *weights, int channel) {
    return weights ? weights[channel] : 1;
}

// Beside fp16, any of a sum's tensors may be int8.
template <class T>
__device__ inline Channels load_term(const dnt_tensor &tensor, Place at) {
    if (sizeof(T) != sizeof(half) || tensor.type != DNT_I8)
        return load_channels<T>(tensor, at.n, at.y, at.x, at.channel);
    Channels values = load_channels<int8_t>(tensor, at.n, at.y, at.x, at.channel);
#pragma unroll
    for (float &x : values.at)
        x *= tensor.scale;
    return values;
}

template <class T>
__device__ inline void store_sum(const dnt_tensor &out, Place at, const Channels &sum,
                                 int *overflow) {
    if (sizeof(T) != sizeof(half) || out.type != DNT_I8)
        return store_channels<T>(out, at.n, at.y, at.x, at.channel, sum, overflow);
    auto *target = const_cast<int8_t *>(address<int8_t>(out, at.n, at.y, at.x, at.channel));
    *reinterpret_cast<Bytes *>(target) = quantized(sum, 1 / out.scale);
}

template <class T>
__global__ void add(Operands op, Places places, int *overflow) {
    Place at;
    if (!places.find_mine(at)) return;
    Channels sum = load_term<T>(op.in, at), other = {};
    if (at.channel < op.other.c) other = load_term<T>(op.other, at);
#pragma unroll
    for (int i = 0; i < DNT_CHANNEL_PACK; i++) {
        int channel = at.channel + i;
        sum.at[i] = channel < op.out.c ? sum.at[i] * weight(op.in_weights, channel) : 0;
        if (channel < min(op.other.c, op.out.c))
            sum.at[i] += other.at[i] * weight(op.other_weights, channel);
    }
    activate_channels(op.activation, sum);
    store_sum<T>(op.out, at, sum, overflow);
}

template <class T>
__global__ void multiply(Operands op, Places places, int *overflow) {
    Place at;
    if (!places.find_mine(at)) return;
    bool one_channel = op.other.c == 1;
    Channels product = load_channels<T>(op.in, at.n, at.y, at.x, at.channel);
    Channels other = load_channels<T>(op.other, at.n, min(at.y, op.other.h - 1),
                                      min(at.x, op.other.w - 1), one_channel ? 0 : at.channel);
#pragma unroll
    for (int i = 0; i < DNT_CHANNEL_PACK; i++)
        product.at[i] *= at.channel + i >= op.out.c ? 0 : one_channel ? other.at[0] : other.at[i];
    activate_channels(op.activation, product);
    store_channels<T>(op.out, at.n, at.y, at.x, at.channel, product, overflow);
}

} // namespace

dnt_status combine(const dnt_task &task, Queue queue) {
    bool halves = task.output.type != DNT_F32;
    auto kernel = task.op.kind == DNT_OP_ADD ? (halves ? add<half> : add<float>)
                                             : (halves ? multiply<half> : multiply<float>);
    Operands op = {task.inputs[0],
                   task.input_count > 1 ? task.inputs[1] : dnt_tensor{},
                   task.output,
                   static_cast<const float *>(task.constants[0]),
                   static_cast<const float *>(task.constants[1]),
                   task.op.elementwise.activation};
    Places places(op.out);
    return launch(kernel, flat_grid(places.count, queue), op, places, task.overflow);
}

} // namespace dnt
