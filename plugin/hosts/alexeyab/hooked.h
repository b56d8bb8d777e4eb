/* The one list of this host's hooked files and functions. The build takes the files' names from the
 * lines that test DNT_YIELD_<file>, and compiles each with that macro and this header. */
#include "../common/yield.h"

#if defined(DNT_YIELD_network)
DNT_YIELD(network_predict)
DNT_YIELD(get_network_boxes)
DNT_YIELD(free_network)
DNT_YIELD(fuse_conv_batchnorm)

#elif defined(DNT_YIELD_parser)
DNT_YIELD(load_weights_upto)
DNT_YIELD(parse_network_cfg_custom)

#elif defined(DNT_YIELD_utils)
DNT_YIELD(rand_uniform)

#elif defined(DNT_YIELD_image)
DNT_YIELD(resize_image)
DNT_YIELD(letterbox_image)
DNT_YIELD(letterbox_image_into)

#elif defined(DNT_YIELD_box)
DNT_YIELD(do_nms_sort)
DNT_YIELD(do_nms_obj)
DNT_YIELD(diounms_sort)

#elif defined(DNT_YIELD_data)
DNT_YIELD(load_data)

#elif defined(DNT_YIELD_yolo_layer)
DNT_YIELD_LAYER(forward_yolo_layer)

#elif defined(DNT_YIELD_gaussian_yolo_layer)
#ifdef __cplusplus
/* With USE_CPP=1, this layer's header alone would give its functions C++ names. */
extern "C" void forward_gaussian_yolo_layer(struct layer, struct network_state);
extern "C" void forward_gaussian_yolo_layer_gpu(struct layer, struct network_state);
#endif
DNT_YIELD_LAYER(forward_gaussian_yolo_layer)

#elif defined(DNT_YIELD_region_layer)
DNT_YIELD_LAYER(forward_region_layer)

#elif defined(DNT_YIELD_upsample_layer)
DNT_YIELD_LAYER(forward_upsample_layer)

#elif defined(DNT_YIELD_convolutional_kernels)
#include <stddef.h>
/* nvcc drops the pragma, and one of these would otherwise get a C++ name. */
extern "C" __attribute__((weak)) void cuda_convert_f32_to_f16(float *, size_t, float *);
extern "C" __attribute__((weak)) void cuda_convert_f16_to_f32(float *, size_t, float *);
DNT_ALIAS(cuda_convert_f32_to_f16)
DNT_ALIAS(cuda_convert_f16_to_f32)
#endif
