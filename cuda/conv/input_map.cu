#include "conv/input_map.cuh"
#include "conv/kernels.cuh"

namespace dnt {
namespace {

// Looked up at run time, so that the library loads on a machine without a driver.
template <class Function>
dnt_status find_in_driver(const char *name, Function *&function) {
    void **found = reinterpret_cast<void **>(&function);
#if CUDART_VERSION >= 12050
    return check(cudaGetDriverEntryPointByVersion(name, found, 12000, cudaEnableDefault, nullptr),
                 name);
#else
    return check(cudaGetDriverEntryPoint(name, found, cudaEnableDefault, nullptr), name);
#endif
}

} // namespace

dnt_status map_input(const Convolution &conv, int height, InputMap &input) {
    const dnt_tensor &in = conv.in;
    dnt_window window = conv.window;
    int channels = conv.filter_shape.padded_inputs;
    input.pointwise = dnt_is_pointwise(window);
    input.box_channels = tma_box_channels(conv);
    auto swizzle = input.box_channels == 64   ? CU_TENSOR_MAP_SWIZZLE_128B
                   : input.box_channels == 32 ? CU_TENSOR_MAP_SWIZZLE_64B
                                              : CU_TENSOR_MAP_SWIZZLE_32B;
    cuuint64_t pixel_bytes = in.pitch * sizeof(half);
    const cuuint64_t strides[] = {pixel_bytes, pixel_bytes * in.w, pixel_bytes * in.w * in.h};
    const cuuint32_t steps[] = {1, cuuint32_t(window.stride_x), cuuint32_t(window.stride_y), 1};
    CUresult result;
    if (input.pointwise) {
        decltype(cuTensorMapEncodeTiled) *encode;
        DNT_TRY(find_in_driver("cuTensorMapEncodeTiled", encode));
        const cuuint64_t sizes[] = {cuuint64_t(channels), cuuint64_t(dnt_pixels(in))};
        const cuuint32_t box[] = {BLOCK_K, cuuint32_t(height)};
        result = encode(&input.map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, in.data, sizes, strides,
                        box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                        CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    } else {
        decltype(cuTensorMapEncodeIm2col) *encode;
        DNT_TRY(find_in_driver("cuTensorMapEncodeIm2col", encode));
        const cuuint64_t sizes[] = {cuuint64_t(channels), cuuint64_t(in.w), cuuint64_t(in.h),
                                    cuuint64_t(in.n)};
        int beyond = window.pad - (window.size - 1) * window.dilation;
        const int first_corner[] = {-window.pad, -window.pad}, last_corner[] = {beyond, beyond};
        result = encode(&input.map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 4, in.data, sizes, strides,
                        first_corner, last_corner, input.box_channels, height, steps,
                        CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    }
    if (result != CUDA_SUCCESS)
        return DNT_FAIL(DNT_DEVICE_ERROR, "the driver refused a tensor map (error %d)",
                        int(result));

    // Drivers up to CUDA 13.1 set a bit that makes copies from tensors under 128 KiB fault.
    constexpr cuuint64_t FAULTY_BIT = 1 << 21;
    int driver;
    DNT_CUDA(cudaDriverGetVersion(&driver));
    if (driver <= 13010 && strides[2] * in.n < 128 << 10) input.map.opaque[1] &= ~FAULTY_BIT;
    return DNT_OK;
}

} // namespace dnt
