/* Works out each layer's output and refuses what does not fit, so that no op has to. */
#include "graph/graph.h"

#include <stdlib.h>

#define MISFIT(...) DNT_FAIL(DNT_BAD_FILE, __VA_ARGS__)

static dnt_status check_size(dnt_shape shape) {
    if (shape.w < 1 || shape.h < 1 || shape.c < 1)
        return MISFIT("a size of %dx%dx%d is empty", shape.w, shape.h, shape.c);
    if (shape.w > DNT_MAX_SIDE || shape.h > DNT_MAX_SIDE || shape.c > DNT_MAX_CHANNELS ||
        (int64_t)shape.w * shape.h * dnt_round_up(shape.c, DNT_CHANNEL_PACK) > DNT_MAX_ELEMENTS)
        return DNT_FAIL(
            DNT_UNSUPPORTED,
            "a size of %dx%dx%d is past the limit of %d a side, %d channels and 2^31 values",
            shape.w, shape.h, shape.c, DNT_MAX_SIDE, DNT_MAX_CHANNELS);
    return DNT_OK;
}

static int total_padding(const dnt_layer *layer) {
    return layer->kind == DNT_LAYER_CONVOLUTION ? 2 * layer->padding : layer->padding;
}

dnt_shape dnt_unblurred_shape(const dnt_graph *graph, const dnt_shape *shapes, int index) {
    const dnt_layer *layer = &graph->layers[index];
    dnt_shape in = dnt_shape_of(shapes, layer->sources[0]), out = dnt_shape_of(shapes, index);
    int growth = total_padding(layer) - layer->size + 1;
    return layer->blur_size ? (dnt_shape){in.w + growth, in.h + growth, out.c} : out;
}

static dnt_status slide_window(const dnt_layer *layer, dnt_shape *shape) {
    int64_t reach = (int64_t)layer->size * layer->dilation;
    int padding = total_padding(layer);
    /* A blur of 3 is padded, and one of 2 is not. */
    int size = layer->size + (layer->blur_size == 2);
    if (layer->size < 1 || layer->stride_x < 1 || layer->stride_y < 1 || layer->dilation < 1 ||
        padding < 0)
        return MISFIT("size, stride and dilation must be positive, and padding not negative");
    if (reach > DNT_MAX_WINDOW || (int64_t)padding * layer->dilation > DNT_MAX_WINDOW)
        return DNT_FAIL(DNT_UNSUPPORTED, "windows and padding are limited to %d pixels",
                        DNT_MAX_WINDOW);
    if (dnt_min(shape->w, shape->h) + padding < size)
        return MISFIT("a window of %d does not fit its input of %dx%d", size, shape->w, shape->h);
    shape->w = (shape->w + padding - size) / layer->stride_x + 1;
    shape->h = (shape->h + padding - size) / layer->stride_y + 1;
    return DNT_OK;
}

static dnt_status convolution_shape(const dnt_graph *graph, const dnt_shape *shapes,
                                    const dnt_layer *layer, dnt_shape *shape) {
    int inputs = shape->c;
    if (layer->groups < 1 || inputs % layer->groups || layer->filters % layer->groups)
        return MISFIT("groups=%d must divide both its %d input channels and filters=%d",
                      layer->groups, inputs, layer->filters);
    DNT_TRY(slide_window(layer, shape));
    shape->c = layer->filters;
    int64_t taps = (int64_t)layer->size * layer->size;
    bool depthwise = layer->groups == inputs && inputs == layer->filters;
    if (taps * (depthwise ? 1 : inputs + 64) * (layer->filters + 64) > DNT_MAX_ELEMENTS)
        return DNT_FAIL(DNT_UNSUPPORTED, "its filters are past the limit of 2^31 weights");
    if (!layer->shared) return DNT_OK;
    const dnt_layer *owner = &graph->layers[layer->shared - 1];
    if (owner->kind != DNT_LAYER_CONVOLUTION || owner->filters != layer->filters ||
        owner->size != layer->size || owner->groups != layer->groups ||
        dnt_shape_of(shapes, owner->sources[0]).c != inputs)
        return MISFIT("share_index names layer %d, which is not a convolution of the same shape",
                      layer->shared - 1);
    return DNT_OK;
}

static dnt_status pool_shape(const dnt_layer *layer, dnt_shape *shape) {
    if (layer->padding >= 2 * layer->size - 1 && layer->padding > 0)
        return MISFIT("padding=%d leaves windows of size %d with no pixel", layer->padding,
                      layer->size);
    return slide_window(layer, shape);
}

static bool is_multiple(dnt_shape large, dnt_shape small) {
    int factor = large.w / small.w;
    return factor > 1 && large.h / small.h == factor;
}

static dnt_status join_shape(const dnt_shape *shapes, const dnt_layer *layer, dnt_shape *shape) {
    if (layer->groups < 1 || layer->group < 0 || layer->group >= layer->groups)
        return MISFIT("group_id=%d is not one of groups=%d", layer->group, layer->groups);
    int channels = 0;
    for (int i = 0; i < layer->source_count; i++) {
        dnt_shape source = dnt_shape_of(shapes, layer->sources[i]);
        if (layer->kind == DNT_LAYER_SHORTCUT &&
            (is_multiple(source, *shape) || is_multiple(*shape, source)))
            return DNT_FAIL(DNT_UNSUPPORTED,
                            "a strided shortcut, from %dx%d to %dx%d, is not supported", source.w,
                            source.h, shape->w, shape->h);
        if (source.w != shape->w || source.h != shape->h)
            return MISFIT("it joins layer %d (%dx%d) and layer %d (%dx%d), which differ in size; "
                          "are width and height multiples of 32?",
                          layer->sources[0], shape->w, shape->h, layer->sources[i], source.w,
                          source.h);
        if (source.c % layer->groups)
            return MISFIT("groups=%d does not divide the %d channels of layer %d", layer->groups,
                          source.c, layer->sources[i]);
        channels += source.c / layer->groups;
    }
    if (layer->kind == DNT_LAYER_ROUTE) shape->c = channels;
    return DNT_OK;
}

static dnt_status product_shape(const dnt_shape *shapes, const dnt_layer *layer, dnt_shape *shape) {
    dnt_shape scaled = dnt_shape_of(shapes, layer->sources[1]), needed = scaled;
    if (layer->kind == DNT_LAYER_SCALE_CHANNELS)
        needed = layer->scale_wh ? (dnt_shape){scaled.w, scaled.h, 1} : (dnt_shape){1, 1, scaled.c};
    if (shape->w != needed.w || shape->h != needed.h || shape->c != needed.c)
        return MISFIT("it needs an input of %dx%dx%d, not %dx%dx%d", needed.w, needed.h, needed.c,
                      shape->w, shape->h, shape->c);
    *shape = scaled;
    return DNT_OK;
}

static dnt_status restride_shape(const dnt_layer *layer, dnt_shape *shape) {
    int stride = layer->stride_x;
    if (stride < 1 || stride > DNT_MAX_WINDOW)
        return DNT_FAIL(DNT_UNSUPPORTED, "stride=%d is outside 1 to %d", stride, DNT_MAX_WINDOW);
    if (layer->kind == DNT_LAYER_UPSAMPLE) {
        *shape = (dnt_shape){shape->w * stride, shape->h * stride, shape->c};
        return DNT_OK;
    }
    if (shape->w % stride || shape->h % stride ||
        (layer->kind == DNT_LAYER_REORG && shape->c % (stride * stride)))
        return MISFIT("stride=%d does not divide its input of %dx%dx%d", stride, shape->w, shape->h,
                      shape->c);
    *shape = (dnt_shape){shape->w / stride, shape->h / stride, shape->c * stride * stride};
    return DNT_OK;
}

static dnt_status check_head(const dnt_head *head, dnt_shape shape) {
    int needed = head->anchors * dnt_head_entries(head);
    if (shape.c == needed) return DNT_OK;
    return MISFIT(
        "classes=%d with %d anchors needs filters=%d in the convolution before it, not %d",
        head->classes, head->anchors, needed, shape.c);
}

static dnt_status check_source(const dnt_graph *graph, const dnt_shape *shapes, int index, int i) {
    const dnt_layer *layer = &graph->layers[index];
    int source = layer->sources[i];
    bool is_named = i > 0 || layer->kind == DNT_LAYER_ROUTE;
    if (source >= index || (source < 0 && (index > 0 || is_named)))
        return MISFIT("it reads layer %d, which is not one of the %d layers before it", source,
                      index);
    if (source < 0) return DNT_OK;
    if (graph->layers[source].kind == DNT_LAYER_HEAD && index <= dnt_last_head(graph))
        return DNT_FAIL(DNT_UNSUPPORTED, "it reads the output of a detection layer");
    dnt_shape blurred = dnt_shape_of(shapes, source),
              before = dnt_unblurred_shape(graph, shapes, source);
    if (is_named && (blurred.w != before.w || blurred.h != before.h))
        return DNT_FAIL(DNT_UNSUPPORTED,
                        "it names layer %d, whose antialiasing changes its size; darknet would "
                        "read that at the size it had before",
                        source);
    return DNT_OK;
}

static dnt_status check_activation(const dnt_layer *layer) {
    bool is_product = layer->kind == DNT_LAYER_SCALE_CHANNELS || layer->kind == DNT_LAYER_SAM;
    bool is_missing =
        layer->activation == DNT_HARD_MISH
            ? layer->kind != DNT_LAYER_CONVOLUTION
            : is_product && (layer->activation == DNT_SWISH || layer->activation == DNT_MISH);
    return is_missing ? DNT_FAIL(DNT_UNSUPPORTED,
                                 "darknet has no %s for this kind of layer, and outputs zeros",
                                 dnt_activation_name(layer->activation))
                      : DNT_OK;
}

static dnt_status layer_shape(const dnt_graph *graph, int index, dnt_shape *shapes) {
    const dnt_layer *layer = &graph->layers[index];
    for (int i = 0; i < layer->source_count; i++)
        DNT_TRY(check_source(graph, shapes, index, i));
    DNT_TRY(check_activation(layer));
    dnt_shape *shape = &shapes[index + 1];
    *shape = dnt_shape_of(shapes, layer->sources[0]);
    switch (layer->kind) {
    case DNT_LAYER_CONVOLUTION: DNT_TRY(convolution_shape(graph, shapes, layer, shape)); break;
    case DNT_LAYER_MAXPOOL:
    case DNT_LAYER_LOCAL_AVGPOOL: DNT_TRY(pool_shape(layer, shape)); break;
    case DNT_LAYER_AVGPOOL: shape->w = shape->h = 1; break;
    case DNT_LAYER_ROUTE:
    case DNT_LAYER_SHORTCUT: DNT_TRY(join_shape(shapes, layer, shape)); break;
    case DNT_LAYER_SCALE_CHANNELS:
    case DNT_LAYER_SAM: DNT_TRY(product_shape(shapes, layer, shape)); break;
    case DNT_LAYER_UPSAMPLE:
    case DNT_LAYER_REORG:
    case DNT_LAYER_REORG3D: DNT_TRY(restride_shape(layer, shape)); break;
    case DNT_LAYER_HEAD: DNT_TRY(check_head(&layer->head, *shape)); break;
    case DNT_LAYER_DROPOUT:
    case DNT_LAYER_BATCH_NORM: break;
    }
    DNT_TRY(check_size(*shape));
    return check_size(dnt_unblurred_shape(graph, shapes, index));
}

static dnt_status all_shapes(const dnt_graph *graph, dnt_shape *shapes) {
    dnt_status status = check_size(shapes[0]);
    if (status) return DNT_FAIL(status, "the network's input: %s", dnt_error());
    for (int index = 0; index < graph->count; index++) {
        status = layer_shape(graph, index, shapes);
        if (status == DNT_OK) continue;
        const dnt_layer *layer = &graph->layers[index];
        dnt_set_error("layer %d [%s]: %s", index, dnt_layer_name(layer), dnt_error());
        if (layer->line) dnt_set_error("line %d: %s", layer->line, dnt_error());
        return status;
    }
    if (dnt_last_head(graph) < 0)
        return DNT_FAIL(DNT_UNSUPPORTED,
                        "not a detector: it has no [yolo], [Gaussian_yolo] or [region]");
    return DNT_OK;
}

dnt_status dnt_infer_shapes(const dnt_graph *graph, int width, int height, dnt_shape **shapes) {
    *shapes = calloc(graph->count + 1, sizeof **shapes);
    if (!*shapes) return DNT_OUT_OF_MEMORY;
    **shapes = (dnt_shape){width, height, graph->input.c};
    dnt_status status = all_shapes(graph, *shapes);
    if (status) {
        free(*shapes);
        *shapes = NULL;
    }
    return status;
}
