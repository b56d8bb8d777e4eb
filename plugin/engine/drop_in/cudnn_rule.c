#include "engine/drop_in/cudnn_rule.h"

#include <string.h>

dnt_cudnn_formats dnt_cudnn_advantage(dnt_cudnn_formats host, dnt_device_traits card) {
    bool we_leave_them_idle = card.tensor_cores && !card.runs_fp16;
    return (dnt_cudnn_formats){.half = we_leave_them_idle && host.half,
                               .tf32 = we_leave_them_idle && host.tf32 && card.capability >= 80};
}

/* AlexeyAB's darknet keeps every other convolution in fp32. */
static bool is_run_in_half(const dnt_host_layer *convolution, int index) {
    return index > 0 && convolution->size > 1 && convolution->input_channels % 8 == 0 &&
           convolution->filters % 8 == 0;
}

bool dnt_cudnn_wins(dnt_cudnn_formats advantage, const dnt_host_network *network) {
    double all = 0, on_tensor_cores = 0;
    for (int i = 0; i < network->layer_count; i++) {
        dnt_host_layer layer = {0};
        network->describe(network->network, i, &layer);
        if (!layer.section || strcmp(layer.section, "convolutional") != 0) continue;
        double products =
            (double)layer.outputs * layer.size * layer.size * layer.input_channels / layer.groups;
        all += products;
        if (layer.groups == 1 && (advantage.tf32 || (advantage.half && is_run_in_half(&layer, i))))
            on_tensor_cores += products;
    }
    return on_tensor_cores > all / 2;
}
