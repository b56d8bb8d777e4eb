/* What each section of a cfg means. */
#include "reader/reader.h"

#include <stdlib.h>
#include <string.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static void decline_keys(dnt_section *section, const char *const *keys) {
    for (; *keys; keys++)
        if (dnt_cfg_float(section, *keys, 0) != 0)
            dnt_cfg_reject(section, *keys, DNT_UNSUPPORTED, "not supported");
}

static dnt_activation read_activation(dnt_section *section, const char *otherwise) {
    const char *name = dnt_cfg_text(section, "activation", otherwise);
    dnt_activation activation = dnt_find_activation(name);
    if (strstr(name, "normalize_channels") == name)
        dnt_cfg_reject(section, "activation", DNT_UNSUPPORTED, "not supported");
    else if (activation == DNT_ACTIVATIONS)
        dnt_cfg_reject(section, "activation", DNT_BAD_FILE,
                       "unknown activation, for which darknet runs relu. Write relu for weights "
                       "that darknet trained%s",
                       strcasecmp(name, "silu") == 0 ? ", or swish for weights from PyTorch" : "");
    if (section->status) return DNT_LINEAR;
    if (activation == DNT_RELU || !dnt_cfg_comment(section, "activation")) return activation;
    dnt_cfg_warn(
        section, "activation",
        "with a comment behind it, darknet trains and runs relu, and so does this; for %s, "
        "put the comment on a line of its own",
        name);
    return DNT_RELU;
}

static int read_strides(dnt_section *section, dnt_layer *layer) {
    int stride = dnt_cfg_int(section, "stride", 1);
    layer->stride_x = dnt_cfg_int(section, "stride_x", stride);
    layer->stride_y = dnt_cfg_int(section, "stride_y", stride);
    return stride;
}

static void read_convolution(dnt_section *section, int index, dnt_layer *layer) {
    decline_keys(section, LIST("xnor", "binary", "flipped", "coordconv", "sway", "rotate",
                               "stretch", "stretch_sway", "dontload", "dontloadscales"));
    layer->blur_size = dnt_blur_size(dnt_cfg_int(section, "antialiasing", 0));
    layer->filters = dnt_cfg_int(section, "filters", 1);
    layer->groups = dnt_max(dnt_cfg_int(section, "groups", 1), 1);
    layer->size = dnt_cfg_int(section, "size", 1);
    int stride = read_strides(section, layer);
    if (layer->stride_x < 1) layer->stride_x = stride;
    if (layer->stride_y < 1) layer->stride_y = stride;
    int dilation = dnt_cfg_int(section, "dilation", 1),
        padding = dnt_cfg_int(section, "padding", 0);
    layer->dilation = layer->size == 1 ? 1 : dilation;
    layer->padding = dnt_cfg_int(section, "pad", 0) ? layer->size / 2 : padding;
    layer->activation = read_activation(section, "logistic");
    layer->batch_normalize = dnt_cfg_int(section, "batch_normalize", 0);
    layer->batch_normalize |= dnt_cfg_int(section, "cbn", 0) != 0;
    int owner;
    if (!dnt_cfg_ints(section, "share_index", &owner, 1)) return;
    layer->shared = (owner < 0 ? index + owner : owner) + 1;
    if (layer->shared < 1 || layer->shared > index)
        dnt_cfg_reject(section, "share_index", DNT_BAD_FILE, "not an earlier layer");
}

static void read_pool(dnt_section *section, dnt_layer *layer) {
    if (layer->kind == DNT_LAYER_MAXPOOL) {
        decline_keys(section, LIST("maxpool_depth", "maxpool_zero_nonmax"));
        layer->blur_size = dnt_blur_size(dnt_cfg_int(section, "antialiasing", 0));
    }
    layer->size = dnt_cfg_int(section, "size", read_strides(section, layer));
    layer->padding = dnt_cfg_int(section, "padding", layer->size - 1);
}

static void read_sources(dnt_section *section, const char *key, int room, int index,
                         dnt_layer *layer) {
    int *sources = layer->sources + layer->source_count;
    int count = dnt_cfg_ints(section, key, sources, room);
    if (count == 0) dnt_cfg_reject(section, key, DNT_BAD_FILE, "needs the key '%s'", key);
    for (int i = 0; i < count; i++)
        sources[i] += sources[i] < 0 ? index : 0;
    layer->source_count += count;
    const char *comment = dnt_cfg_comment(section, key);
    if (room > 1 && count > 0 &&
        (strchr(dnt_cfg_text(section, key, ""), '\0')[-1] == ',' ||
         (comment && strchr(comment, ','))))
        dnt_cfg_warn(section, key,
                     "darknet takes one more layer for a comma at the end or in a comment; this "
                     "takes only those listed");
}

static void read_shortcut(dnt_section *section, int index, dnt_layer *layer) {
    static const dnt_mix_kind mixes[] = {DNT_UNWEIGHTED, DNT_PER_SOURCE, DNT_PER_SOURCE,
                                         DNT_PER_CHANNEL};
    static const dnt_mix_normalisation normalisations[] = {DNT_MIX_AS_IS, DNT_MIX_RELU,
                                                           DNT_MIX_RELU, DNT_MIX_SOFTMAX};
    read_sources(section, "from", DNT_MAX_SOURCES - 1, index, layer);
    layer->activation = read_activation(section, "linear");
    layer->mix = mixes[dnt_cfg_choice(section, "weights_type",
                                      LIST("none", "per_feature", "per_layer", "per_channel"))];
    if (layer->mix != DNT_UNWEIGHTED) decline_keys(section, LIST("dontload"));
    layer->normalisation = normalisations[(layer->mix ? dnt_cfg_choice : dnt_cfg_lenient_choice)(
        section, "weights_normalization", LIST("none", "relu", "avg_relu", "softmax"))];
    /* Only pjreddie's darknet has these two, so a cfg with them was trained there. */
    layer->alpha = dnt_cfg_float(section, "alpha", 1);
    layer->beta = dnt_cfg_float(section, "beta", 1);
    if (layer->alpha != 1 || layer->beta != 1)
        dnt_cfg_warn(section, layer->alpha != 1 ? "alpha" : "beta",
                     "applied as in pjreddie's darknet; AlexeyAB's ignores it");
}

static void read_keys(dnt_section *section, int index, dnt_layer *layer) {
    switch (layer->kind) {
    case DNT_LAYER_CONVOLUTION: read_convolution(section, index, layer); break;
    case DNT_LAYER_MAXPOOL:
    case DNT_LAYER_LOCAL_AVGPOOL: read_pool(section, layer); break;
    case DNT_LAYER_ROUTE:
        layer->source_count = 0;
        read_sources(section, "layers", DNT_MAX_SOURCES, index, layer);
        layer->groups = dnt_cfg_int(section, "groups", 1);
        layer->group = dnt_cfg_int(section, "group_id", 0);
        break;
    case DNT_LAYER_SHORTCUT: read_shortcut(section, index, layer); break;
    case DNT_LAYER_SCALE_CHANNELS:
    case DNT_LAYER_SAM:
        read_sources(section, "from", 1, index, layer);
        layer->activation = read_activation(section, "linear");
        layer->scale_wh =
            layer->kind == DNT_LAYER_SCALE_CHANNELS && dnt_cfg_int(section, "scale_wh", 0);
        break;
    case DNT_LAYER_UPSAMPLE:
        layer->stride_x = dnt_cfg_int(section, "stride", 2);
        layer->scale = dnt_cfg_float(section, "scale", 1);
        break;
    case DNT_LAYER_REORG:
    case DNT_LAYER_REORG3D:
        decline_keys(section, LIST("reverse", "flatten", "extra"));
        layer->stride_x = dnt_cfg_int(section, "stride", 1);
        break;
    case DNT_LAYER_BATCH_NORM:
        decline_keys(section, LIST("dontload"));
        layer->batch_normalize = true;
        break;
    default: break;
    }
}

static void read_layer(dnt_section *section, dnt_graph *graph) {
    int index = graph->count++;
    dnt_layer *layer = &graph->layers[index];
    const char *name = section->name;
    for (dnt_layer_kind kind = 0; kind < DNT_LAYER_HEAD; kind++) {
        *layer = dnt_plain_layer(kind, index);
        layer->line = section->line;
        if (strcmp(name, dnt_layer_name(layer)) != 0) continue;
        read_keys(section, index, layer);
        return;
    }
    layer->kind = DNT_LAYER_HEAD;
    if (strcmp(name, "yolo") == 0)
        dnt_read_head(section, DNT_YOLO, graph, layer);
    else if (strcmp(name, "Gaussian_yolo") == 0)
        dnt_read_head(section, DNT_GAUSSIAN_YOLO, graph, layer);
    else if (strcmp(name, "region") == 0)
        dnt_read_head(section, DNT_REGION_INTERLEAVED, graph, layer);
    else if (dnt_has_word("rnn gru lstm conv_lstm crnn history", name))
        dnt_cfg_reject(section, "", DNT_UNSUPPORTED, "recurrent layers are not supported");
    else if (dnt_has_word("crop cost detection local activation conn connected lrn normalization "
                          "soft softmax contrastive empty silence implicit implicit_add "
                          "implicit_mul deconv deconvolutional logistic l2norm iseg",
                          name))
        dnt_cfg_reject(section, "", DNT_UNSUPPORTED, "this kind of layer is not supported");
    else
        dnt_cfg_reject(section, "", DNT_BAD_FILE, "unknown section");
}

static dnt_status read_sections(const dnt_cfg *cfg, dnt_graph *graph) {
    if (cfg->sections - 1 > DNT_MAX_LAYERS)
        return DNT_FAIL(DNT_UNSUPPORTED, "%d layers are past the limit of %d", cfg->sections - 1,
                        DNT_MAX_LAYERS);
    graph->layers = calloc(cfg->sections, sizeof *graph->layers);
    if (!graph->layers) return DNT_OUT_OF_MEMORY;
    dnt_section section = {0};
    dnt_next_section(cfg, &section);
    if (strcmp(section.name, "net") != 0)
        dnt_cfg_reject(&section, "", DNT_BAD_FILE, "the first section must be [net]");
    graph->input.w = dnt_cfg_int(&section, "width", 0);
    graph->input.h = dnt_cfg_int(&section, "height", 0);
    graph->input.c = dnt_cfg_int(&section, "channels", 0);
    graph->letterbox = dnt_cfg_int(&section, "letter_box", 0);
    if (graph->input.w < 1 || graph->input.h < 1 || graph->input.c < 1)
        dnt_cfg_reject(&section, "", DNT_BAD_FILE, "needs a positive width, height and channels");
    while (section.status == DNT_OK) {
        dnt_cfg_warn_of_unread(&section, dnt_is_idle_key);
        if (!dnt_next_section(cfg, &section)) break;
        read_layer(&section, graph);
    }
    DNT_TRY(section.status);

    dnt_shape *shapes;
    DNT_TRY(dnt_infer_shapes(graph, graph->input.w, graph->input.h, &shapes));
    free(shapes);
    return DNT_OK;
}

dnt_status dnt_read_graph(const char *cfg, const dnt_listener *listener, dnt_graph *graph) {
    *graph = (dnt_graph){0};
    dnt_cfg parsed;
    dnt_status status = dnt_read_cfg(cfg, listener, &parsed);
    const char *extension = strrchr(cfg, '.');
    if (status == DNT_OK) {
        status = read_sections(&parsed, graph);
        if (status) dnt_set_error("%s: %s", cfg, dnt_error());
    } else if (extension && strcmp(extension, ".weights") == 0) {
        dnt_set_error("%s. Are the cfg and the weights swapped? The cfg comes first", dnt_error());
    }
    dnt_cfg_free(&parsed);
    return status;
}
