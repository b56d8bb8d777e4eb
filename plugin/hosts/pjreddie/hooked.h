/* The one list of this host's hooked files and functions. The build takes the files' names from the
 * lines that test DNT_YIELD_<file>, and compiles each with that macro and this header. */
#include "../common/yield.h"

#if defined(DNT_YIELD_network)
DNT_YIELD(network_predict)
DNT_YIELD(get_network_boxes)
DNT_YIELD(free_network)
DNT_YIELD(load_network)

#elif defined(DNT_YIELD_parser)
DNT_YIELD(load_weights_upto)
DNT_YIELD(parse_network_cfg)

#elif defined(DNT_YIELD_utils)
DNT_YIELD(rand_normal)

#elif defined(DNT_YIELD_image)
DNT_YIELD(resize_image)
DNT_YIELD(letterbox_image)
DNT_YIELD(letterbox_image_into)

#elif defined(DNT_YIELD_box)
DNT_YIELD(do_nms_sort)
DNT_YIELD(do_nms_obj)

#elif defined(DNT_YIELD_data)
DNT_YIELD(load_data)

#elif defined(DNT_YIELD_yolo_layer)
DNT_YIELD_LAYER(forward_yolo_layer)

#elif defined(DNT_YIELD_region_layer)
DNT_YIELD_LAYER(forward_region_layer)

#elif defined(DNT_YIELD_upsample_layer)
DNT_YIELD_LAYER(forward_upsample_layer)
#endif
