#include "conv/hopper/input_map.cuh"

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

CUtensorMapSwizzle swizzle_of(int channels) {
    return channels == 64   ? CU_TENSOR_MAP_SWIZZLE_128B
           : channels == 32 ? CU_TENSOR_MAP_SWIZZLE_64B
                            : CU_TENSOR_MAP_SWIZZLE_32B;
}

// Half a line of a wider buffer would otherwise bring the other half from memory too.
CUtensorMapL2promotion promotion_of(const Convolution &conv) {
    return conv.filter_shape.padded_inputs < 64 && conv.in.pitch >= 64
               ? CU_TENSOR_MAP_L2_PROMOTION_L2_64B
               : CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
}

dnt_status finish_map(CUresult result, const dnt_tensor &in, CUtensorMap &map) {
    if (result != CUDA_SUCCESS)
        return DNT_FAIL(DNT_DEVICE_ERROR, "the driver refused a tensor map (error %d)",
                        int(result));

    // Drivers up to CUDA 13.1 set a bit that makes copies from tensors under 128 KiB fault.
    constexpr cuuint64_t FAULTY_BIT = 1 << 21;
    int driver;
    DNT_CUDA(cudaDriverGetVersion(&driver));
    if (driver <= 13010 && dnt_pixel_offset(in, in.n, 0, 0) * sizeof(half) < 128 << 10)
        map.opaque[1] &= ~FAULTY_BIT;
    return DNT_OK;
}

} // namespace

dnt_status map_pixels(const Convolution &conv, int channels, int rows, CUtensorMap &map) {
    const dnt_tensor &in = conv.in;
    decltype(cuTensorMapEncodeTiled) *encode;
    DNT_TRY(find_in_driver("cuTensorMapEncodeTiled", encode));
    const cuuint64_t sizes[] = {cuuint64_t(conv.filter_shape.padded_inputs),
                                cuuint64_t(dnt_pixels(in))};
    const cuuint64_t strides[] = {in.pitch * sizeof(half)};
    const cuuint32_t box[] = {cuuint32_t(channels), cuuint32_t(rows)}, steps[] = {1, 1};
    return finish_map(encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, in.data, sizes, strides, box,
                             steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_of(channels),
                             promotion_of(conv), CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                      in, map);
}

dnt_status map_windows(const Convolution &conv, int channels, int rows, CUtensorMap &map) {
    const dnt_tensor &in = conv.in;
    dnt_window window = conv.window;
    decltype(cuTensorMapEncodeIm2col) *encode;
    DNT_TRY(find_in_driver("cuTensorMapEncodeIm2col", encode));
    const cuuint64_t sizes[] = {cuuint64_t(conv.filter_shape.padded_inputs), cuuint64_t(in.w),
                                cuuint64_t(in.h), cuuint64_t(in.n)};
    cuuint64_t pixel_bytes = in.pitch * sizeof(half);
    const cuuint64_t strides[] = {pixel_bytes, pixel_bytes * in.w, pixel_bytes * in.w * in.h};
    const cuuint32_t steps[] = {1, cuuint32_t(window.stride_x), cuuint32_t(window.stride_y), 1};
    int beyond = window.pad - (window.size - 1) * window.dilation;
    const int first_corner[] = {-window.pad, -window.pad}, last_corner[] = {beyond, beyond};
    return finish_map(encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 4, in.data, sizes, strides,
                             first_corner, last_corner, channels, rows, steps,
                             CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_of(channels),
                             promotion_of(conv), CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                      in, map);
}

} // namespace dnt
