/* hank-ai's darknet under the names of AlexeyAB's, from which it descends. */
#pragma once
#include <darknet_internal.hpp>

using network = Darknet::Network;
using layer = Darknet::Layer;
using Darknet::letterbox_image, Darknet::letterbox_image_into, Darknet::resize_image;

#define DNT_KIND(name) name = Darknet::ELayerType::name
constexpr auto DNT_KIND(CONVOLUTIONAL), DNT_KIND(MAXPOOL), DNT_KIND(LOCAL_AVGPOOL),
    DNT_KIND(AVGPOOL), DNT_KIND(DROPOUT), DNT_KIND(ROUTE), DNT_KIND(SHORTCUT),
    DNT_KIND(SCALE_CHANNELS), DNT_KIND(SAM), DNT_KIND(REORG), DNT_KIND(UPSAMPLE), DNT_KIND(REGION),
    DNT_KIND(YOLO), DNT_KIND(GAUSSIAN_YOLO);
/* These two are gone, so no layer has their values. */
constexpr auto BATCHNORM = Darknet::ELayerType(-1), REORG_OLD = Darknet::ELayerType(-2);

using dnt_layer_context = Darknet::NetworkState;
using dnt_network_handle = DarknetNetworkPtr;
using dnt_path = const char *;
constexpr bool DNT_LISTS_BOXES_BY_ANCHOR = true, DNT_MAKES_REGION_BOXES = false;

#ifdef DARKNET_GPU
#define GPU
#define DNT_GPU_INDEX Darknet::CfgAndState::get().gpu_index
#endif

#include "hosts/alexeyab/layer_data.h"
