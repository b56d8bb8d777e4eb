/* Force-included into the darknet source files that define a hooked function, with the file named
 * by -DDNT_YIELD_<name>. Each such function becomes weak, so that the plugin's takes its place, in
 * calls from the same file too, and keeps a second name, dnt_stock_<function>, for the plugin to
 * call. It has to happen while compiling: -Ofast binds calls within a file before the linker sees
 * them. */

#define DNT_PRAGMA(text) _Pragma(#text)
#define DNT_ALIAS(function)                                                                        \
    __asm__(".globl dnt_stock_" #function "\n.hidden dnt_stock_" #function                         \
            "\n.set dnt_stock_" #function ", " #function);
#define DNT_YIELD(function) DNT_PRAGMA(weak function) DNT_ALIAS(function)

#ifdef GPU
#define DNT_YIELD_LAYER(function) DNT_YIELD(function##_gpu)
#else
#define DNT_YIELD_LAYER(function) DNT_YIELD(function)
#endif

/* Without a strong reference, a link against libdarknet.a would silently leave the plugin out. */
extern const char dnt_hooks_linked;
__attribute__((used)) static const char *const dnt_hooks_reference = &dnt_hooks_linked;

#if defined(DNT_YIELD_network)
DNT_YIELD(network_predict)
DNT_YIELD(get_network_boxes)
DNT_YIELD(free_network)
#ifdef DNT_ALEXEYAB
DNT_YIELD(fuse_conv_batchnorm)
#else
DNT_YIELD(load_network)
#endif

#elif defined(DNT_YIELD_parser)
DNT_YIELD(load_weights_upto)
#ifdef DNT_ALEXEYAB
DNT_YIELD(parse_network_cfg_custom)
#else
DNT_YIELD(parse_network_cfg)
#endif

#elif defined(DNT_YIELD_utils)
#ifdef DNT_ALEXEYAB
DNT_YIELD(rand_uniform)
#else
DNT_YIELD(rand_normal)
#endif

#elif defined(DNT_YIELD_image)
DNT_YIELD(resize_image)
DNT_YIELD(letterbox_image)
DNT_YIELD(letterbox_image_into)

#elif defined(DNT_YIELD_box)
DNT_YIELD(do_nms_sort)
DNT_YIELD(do_nms_obj)
#ifdef DNT_ALEXEYAB
DNT_YIELD(diounms_sort)
#endif

#elif defined(DNT_YIELD_data)
DNT_YIELD(load_data)

#elif defined(DNT_YIELD_yolo_layer)
DNT_YIELD_LAYER(forward_yolo_layer)

#elif defined(DNT_YIELD_gaussian_yolo_layer)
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
