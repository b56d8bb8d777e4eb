/* The one list of this host's hooked files and functions. The build takes the files' names from the
 * lines that test DNT_YIELD_<file>, and compiles each with that macro and this header. A C++
 * function is given with its symbol, so one whose parameters have changed fails to link. */
#include "../common/yield.h"

#include <darknet_internal.hpp>

/* The pragma has no effect on a C++ function. An overloaded one, or one with default arguments, is
 * declared in full below. */
#define DNT_YIELD_SYMBOL(function, symbol)                                                         \
    __attribute__((weak)) decltype(function) function; /* NOLINT(bugprone-macro-parentheses) */    \
    DNT_ALIAS_SYMBOL(function, symbol)
#define DNT_YIELD_C(function) DNT_YIELD_SYMBOL(function, function)

#ifdef DARKNET_GPU
#define DNT_YIELD_FORWARD(function, cpu_symbol, gpu_symbol)                                        \
    DNT_YIELD_SYMBOL(function##_gpu, gpu_symbol)
#else
#define DNT_YIELD_FORWARD(function, cpu_symbol, gpu_symbol) DNT_YIELD_SYMBOL(function, cpu_symbol)
#endif

#if defined(DNT_YIELD_darknet)
namespace Darknet {
__attribute__((weak)) Predictions predict(NetworkPtr, const cv::Mat &);
DNT_ALIAS_SYMBOL(predict, _ZN7Darknet7predictEPvRKN2cv3MatE)
} // namespace Darknet

#elif defined(DNT_YIELD_darknet_network)
DNT_YIELD_SYMBOL(network_predict, _Z15network_predictRN7Darknet7NetworkEPf)
DNT_YIELD_C(get_network_boxes)
DNT_YIELD_C(make_network_boxes)
DNT_YIELD_SYMBOL(free_network, _Z12free_networkRN7Darknet7NetworkE)
DNT_YIELD_SYMBOL(fuse_conv_batchnorm, _Z19fuse_conv_batchnormRN7Darknet7NetworkE)

#elif defined(DNT_YIELD_weights)
DNT_YIELD_SYMBOL(load_weights_upto, _Z17load_weights_uptoPN7Darknet7NetworkEPKci)
DNT_YIELD_SYMBOL(parse_network_cfg_custom, _Z24parse_network_cfg_customPKcii)

#elif defined(DNT_YIELD_utils)
__attribute__((weak)) void rand_uniform_many(float *, size_t, float, float, float);
DNT_ALIAS_SYMBOL(rand_uniform_many, _Z17rand_uniform_manyPfmfff)

#elif defined(DNT_YIELD_darknet_image)
namespace Darknet {
DNT_YIELD_SYMBOL(resize_image, _ZN7Darknet12resize_imageERK12DarknetImageii)
DNT_YIELD_SYMBOL(letterbox_image, _ZN7Darknet15letterbox_imageERK12DarknetImageii)
DNT_YIELD_SYMBOL(letterbox_image_into, _ZN7Darknet20letterbox_image_intoERK12DarknetImageiiRS0_)
} // namespace Darknet

#elif defined(DNT_YIELD_box)
DNT_YIELD_C(do_nms_sort)
DNT_YIELD_C(do_nms_obj)
DNT_YIELD_C(diounms_sort)

#elif defined(DNT_YIELD_data)
namespace Darknet {
DNT_YIELD_SYMBOL(run_image_loading_control_thread,
                 _ZN7Darknet32run_image_loading_control_threadE9load_args)
}

#elif defined(DNT_YIELD_yolo_layer)
DNT_YIELD_FORWARD(forward_yolo_layer, _Z18forward_yolo_layerRN7Darknet5LayerENS_12NetworkStateE,
                  _Z22forward_yolo_layer_gpuRN7Darknet5LayerENS_12NetworkStateE)
namespace Darknet {
__attribute__((weak)) MMats create_yolo_heatmaps(NetworkPtr, float);
DNT_ALIAS_SYMBOL(create_yolo_heatmaps, _ZN7Darknet20create_yolo_heatmapsEPvf)
} // namespace Darknet

#elif defined(DNT_YIELD_gaussian_yolo_layer)
DNT_YIELD_FORWARD(forward_gaussian_yolo_layer,
                  _Z27forward_gaussian_yolo_layerRN7Darknet5LayerENS_12NetworkStateE,
                  _Z31forward_gaussian_yolo_layer_gpuRN7Darknet5LayerENS_12NetworkStateE)

#elif defined(DNT_YIELD_region_layer)
DNT_YIELD_FORWARD(forward_region_layer, _Z20forward_region_layerRN7Darknet5LayerENS_12NetworkStateE,
                  _Z24forward_region_layer_gpuRN7Darknet5LayerENS_12NetworkStateE)

#elif defined(DNT_YIELD_upsample_layer)
DNT_YIELD_FORWARD(forward_upsample_layer,
                  _Z22forward_upsample_layerRN7Darknet5LayerENS_12NetworkStateE,
                  _Z26forward_upsample_layer_gpuRN7Darknet5LayerENS_12NetworkStateE)

#elif defined(DNT_YIELD_convolutional_kernels)
/* Its headers have one of these, and only with cuDNN. */
void cuda_convert_f32_to_f16(float *, size_t, float *);
void cuda_convert_f16_to_f32(float *, size_t, float *);
DNT_YIELD_SYMBOL(cuda_convert_f32_to_f16, _Z23cuda_convert_f32_to_f16PfmS_)
DNT_YIELD_SYMBOL(cuda_convert_f16_to_f32, _Z23cuda_convert_f16_to_f32PfmS_)
#endif
