// The two ways into a network's input: pictures' bytes, and darknet's planes.
#include "runtime/operators.cuh"
#include "runtime/table.cuh"
#include "runtime/tensor.cuh"

namespace dnt {
namespace {

using Sources = Table<dnt_source, 32>;

// Converts, resizes and letterboxes; blockIdx.z is the picture.
template <class T>
__global__ void preprocess_pictures(DNT_IN_PLACE Sources sources, dnt_tensor input) {
    int x = int(blockIdx.x * blockDim.x + threadIdx.x),
        y = int(blockIdx.y * blockDim.y + threadIdx.y), n = int(blockIdx.z);
    if (x >= input.w || y >= input.h) return;
    dnt_source source = sources[n];
    float values[4];
    dnt_input_pixel(&source, x, y, input.c, values);
    store_pack<4>(const_cast<T *>(address<T>(input, n, y, x, 0)),
                  {{T(values[0]), T(values[1]), T(values[2]), T(values[3])}});
}

template <class T>
__global__ void interleave_planes(const T *planes, dnt_tensor input, Places places) {
    Place at;
    if (!places.find_mine(at)) return;
    Pack<T, 4> values = {};
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (at.channel + i < input.c)
            values.at[i] =
                planes[((at.n * input.c + at.channel + i) * input.h + at.y) * input.w + at.x];
    store_pack(const_cast<T *>(address<T>(input, at.n, at.y, at.x, at.channel)), values);
}

} // namespace

dnt_status preprocess(const dnt_source *sources, dnt_tensor input, dnt_stream stream) {
    Scratch scratch(stream);
    Sources table;
    DNT_TRY(table.fill(
        input.n, [&](int i) { return sources[i]; }, scratch, stream));
    Grid grid = {dim3(dnt_divide_up(input.w, 32), dnt_divide_up(input.h, 8), input.n), dim3(32, 8),
                 stream};
    return launch(input.type == DNT_F16 ? preprocess_pictures<half> : preprocess_pictures<float>,
                  grid, table, input);
}

dnt_status import_planes(const void *planes, dnt_tensor input, dnt_stream stream) {
    Places places(input, 4);
    Grid grid = {unsigned(dnt_divide_up(places.count, 256)), 256, stream};
    if (input.type == DNT_F16)
        return launch(interleave_planes<half>, grid, static_cast<const half *>(planes), input,
                      places);
    return launch(interleave_planes<float>, grid, static_cast<const float *>(planes), input,
                  places);
}

} // namespace dnt
