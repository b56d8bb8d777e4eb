#include "engine/layer_outputs.h"

#include <stdlib.h>

/* Up to the last value of one picture. Behind it a view's buffer may end. */
static size_t span(dnt_tensor tensor) {
    return dnt_pixel_offset(tensor, 0, tensor.h - 1, tensor.w - 1) + tensor.c;
}

/* `host` has the shape of `tensor`, but one picture of floats. */
static dnt_status fetch(const dnt_network *network, dnt_tensor tensor, int picture,
                        dnt_tensor host) {
    size_t count = span(tensor), size = dnt_type_bytes(tensor.type);
    void *stored = malloc(count * size);
    if (!stored) return DNT_OUT_OF_MEMORY;
    const char *start = (const char *)tensor.data + dnt_pixel_offset(tensor, picture, 0, 0) * size;
    dnt_status status =
        network->backend->memory->copy(stored, start, count * size, network->stream);
    if (status == DNT_OK) status = network->backend->streams->finish(network->stream);
    if (status == DNT_OK)
        status = dnt_reference_backend()->operators->cast(
            &(dnt_cast_sample){stored, host.data, count}, 1, tensor.type, DNT_F32,
            tensor.type == DNT_I8 ? tensor.scale : 1, 0, NULL);
    free(stored);
    return status;
}

/* A program leaves its heads raw, where darknet's layer holds them activated. */
static dnt_status arrange_as_darknet(const dnt_program *program, int index, dnt_tensor host,
                                     float *values) {
    const dnt_layer *layer = &program->graph->layers[index];
    if (layer->kind == DNT_LAYER_HEAD) {
        dnt_head head = dnt_sized_head(layer->head, dnt_shape_of(program->shapes, index),
                                       dnt_shape_of(program->shapes, DNT_NETWORK_INPUT));
        dnt_head_input raw = dnt_tensor_head(&head, host);
        return dnt_reference_backend()->detection->activate_head(&raw, 1, values, DNT_F32, NULL);
    }
    for (size_t c = 0, pixels = dnt_pixels(host); c < (size_t)host.c; c++)
        for (size_t pixel = 0; pixel < pixels; pixel++)
            *values++ = ((const float *)host.data)[pixel * host.pitch + c];
    return DNT_OK;
}

static dnt_status report_layer(const dnt_network *network, int index, int picture,
                               int first_picture, const dnt_options *options) {
    const dnt_program *program = &network->program;
    dnt_tensor tensor = dnt_tensor_of(program, dnt_view_of(program, index), network->arena),
               host = tensor;
    host.n = 1;
    host.type = DNT_F32;
    host.data = calloc(span(host), sizeof(float));
    float *values = calloc((size_t)dnt_pixels(host) * host.c, sizeof(float));
    dnt_status status =
        host.data && values ? fetch(network, tensor, picture, host) : DNT_OUT_OF_MEMORY;
    if (status == DNT_OK) status = arrange_as_darknet(program, index, host, values);
    dnt_layer_output output = {first_picture + picture,
                               index,
                               dnt_layer_name(&program->graph->layers[index]),
                               host.w,
                               host.h,
                               host.c,
                               values,
                               program->graph->layers[index].head.anchors};
    if (status == DNT_OK) options->on_layer(options->layer_context, &output);
    free(values);
    free(host.data);
    return status;
}

dnt_status dnt_report_layers(const dnt_network *network, int count, int first_picture,
                             const dnt_options *options) {
    for (int picture = 0; picture < count; picture++)
        for (int index = 0; index <= dnt_last_head(network->program.graph); index++)
            DNT_TRY(report_layer(network, index, picture, first_picture, options));
    return DNT_OK;
}
