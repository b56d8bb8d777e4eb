/* When the host's cuDNN is faster than our fp32 path: where it uses tensor cores and we cannot.
 * It is a rule and not a timing, so that the same job always gives the same bits. */
#pragma once
#include "core/backend.h"
#include "engine/drop_in.h"

/* Those of the host's formats that the card has tensor cores for. None, if our kernels use them. */
dnt_cudnn_formats dnt_cudnn_advantage(dnt_cudnn_formats host, dnt_device_traits card);
/* Whether these formats put most of the network's products on tensor cores. */
bool dnt_cudnn_wins(dnt_cudnn_formats advantage, const dnt_host_network *network);
