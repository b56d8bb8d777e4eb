/* Random networks that use every layer, with shapes that fit. */
#include "support/models.h"

typedef struct {
    graph_rules rules;
    char *text;
    dnt_shape shapes[200];
    bool is_unnamed[200]; /* by any route or shortcut */
    int count, classes;
    dnt_shape now;
} builder;

static void add(builder *b, dnt_shape shape, const char *section) {
    b->text = format("%s\n%s\n", b->text, section);
    b->now = b->shapes[b->count++] = shape;
}

static const char *any_activation(const builder *b) {
    static const char *const both[] = {"leaky",    "leaky",   "leaky", "linear", "linear", "relu",
                                       "logistic", "relie",   "ramp",  "tanh",   "plse",   "elu",
                                       "loggy",    "hardtan", "lhtan", "selu"};
    static const char *const newer[] = {"mish", "swish", "gelu", "hard_mish", "relu6"};
    if (b->rules.alexeyab && PICK(0, 0, 1))
        return newer[random_int(0, COUNT(newer) - 1 - b->rules.avoid_cpu_bugs)];
    return both[random_int(0, COUNT(both) - 1)];
}

static void add_plain_convolution(builder *b, int filters, int size, const char *activation) {
    add(b, (dnt_shape){b->now.w, b->now.h, filters},
        format("[convolutional]\nfilters=%d\nsize=%d\npad=1\nactivation=%s", filters, size,
               activation));
}

static void add_convolution(builder *b) {
    int size = PICK(1, 1, 2, 3, 3, 5), groups = PICK(1, 1, 1, 2, b->now.c),
        pad = size > dnt_min(b->now.w, b->now.h) || PICK(1, 1, 1, 0);
    if (b->now.c % groups) groups = 1;
    int filters = groups == 1 ? PICK(3, 8, 16, 20, 32, 64) : groups * (groups > 2 ? 1 : PICK(3, 8));
    /* Without cuDNN, pjreddie's ignores the stride of a 1x1. */
    int stride_x = size > 1 && b->now.w > 8 ? PICK(1, 1, 2) : 1,
        stride_y = b->rules.alexeyab && size > 1 ? PICK(stride_x, 1) : stride_x;
    const char *more = !b->rules.alexeyab
                           ? ""
                           : format("\nstride_x=%d\nstride_y=%d\ndilation=%d", stride_x, stride_y,
                                    pad && size % 2 ? PICK(1, 1, 2) : 1);
    int padding = pad ? size / 2 * 2 : 0;
    add(b,
        (dnt_shape){(b->now.w + padding - size) / stride_x + 1,
                    (b->now.h + padding - size) / stride_y + 1, filters},
        format("[convolutional]\nbatch_normalize=%d\nfilters=%d\ngroups=%d\nsize=%d\nstride=%"
               "d\npad=%d\nactivation=%s%s",
               PICK(0, 1, 1), filters, groups, size, stride_x, pad, any_activation(b), more));
}

static void add_pool(builder *b, const char *kind, int size, int stride) {
    add(b, (dnt_shape){(b->now.w - 1) / stride + 1, (b->now.h - 1) / stride + 1, b->now.c},
        format("[%s]\nsize=%d\nstride=%d", kind, size, stride));
}

static int earlier_of_same_size(const builder *b) {
    for (;;) {
        int index = random_int(0, b->count - 1);
        if (!b->is_unnamed[index] && b->shapes[index].w == b->now.w &&
            b->shapes[index].h == b->now.h)
            return index;
    }
}

static void add_route(builder *b) {
    int channels = 0, groups = b->rules.alexeyab ? PICK(1, 2) : 1;
    char *layers = "";
    for (int i = 0, count = PICK(1, 2, 2, 3); i < count; i++) {
        int source = earlier_of_same_size(b);
        layers = format("%s%s%d", layers, i ? "," : "", PICK(source, source - b->count));
        channels += b->shapes[source].c;
        if (b->shapes[source].c % groups) groups = 1;
    }
    const char *slice = groups > 1 ? format("\ngroups=2\ngroup_id=%d", PICK(0, 1)) : "";
    add(b, (dnt_shape){b->now.w, b->now.h, channels / groups},
        format("[route]\nlayers=%s%s", layers, slice));
}

static void add_shortcut(builder *b) {
    static const char *const mixes[] = {
        "", "", "\nweights_type=per_feature\nweights_normalization=relu",
        "\nweights_type=per_channel\nweights_normalization=softmax"};
    int source = earlier_of_same_size(b);
    bool lopsided = b->shapes[source].c != b->now.c;
    if (PICK(0, 1) || (lopsided && b->rules.alexeyab && b->rules.avoid_cpu_bugs))
        add_plain_convolution(b, b->shapes[source].c, 3, "leaky");
    const char *more =
        b->rules.alexeyab
            ? format("%s%s", PICK(0, 0, 1) ? format(",%d", earlier_of_same_size(b)) : "",
                     mixes[PICK(0, 1, 2, 3)])
        : PICK(0, 0, 1) ? "\nalpha=0.7\nbeta=-1.5"
                        : "";
    add(b, b->now,
        format("[shortcut]\nactivation=%s\nfrom=%d%s", PICK(0, 0, 1) ? "leaky" : "linear", source,
               more));
}

static void add_attention(builder *b) {
    dnt_shape scaled = b->now;
    int source = b->count - 1, form = PICK(0, 1, 2);
    if (form == 0) add(b, (dnt_shape){1, 1, scaled.c}, "[avgpool]");
    add_plain_convolution(b, form == 1 ? 1 : scaled.c, 1, "logistic");
    add(b, scaled,
        format("[%s]\nfrom=%d%s", form == 2 ? "sam" : "scale_channels", source,
               form == 1 ? "\nscale_wh=1" : ""));
}

static void add_spp(builder *b) {
    dnt_shape shape = b->now;
    add_pool(b, "maxpool", 3, 1);
    add(b, shape, "[route]\nlayers=-2");
    add_pool(b, "maxpool", PICK(5, 7), 1);
    add(b, (dnt_shape){shape.w, shape.h, 3 * shape.c}, "[route]\nlayers=-1,-3,-4");
}

/* Two 1x1s of one tensor, which meet again in a route. */
static void add_csp_block(builder *b) {
    const char *activation = any_activation(b);
    int earlier = b->count, later = earlier + 2, last = later + 1;
    dnt_shape input = b->now;
    add_plain_convolution(b, PICK(8, 8, 16, 20), 1, activation);
    add(b, input, "[route]\nlayers=-2");
    add_plain_convolution(b, PICK(8, 8, 16, 20), 1, activation);
    add_plain_convolution(b, PICK(8, 16), PICK(1, 3), "leaky");
    const int orders[][3] = {
        {last, earlier, later}, {earlier, last, later}, {later, earlier, last}};
    const int *order = orders[PICK(0, 1, 2)];
    char *layers = "";
    input.c = 0;
    for (int i = 0, count = PICK(2, 2, 3); i < count; i++) {
        layers = format("%s%s%d", layers, i ? "," : "", order[i]);
        input.c += b->shapes[order[i]].c;
    }
    add(b, input, format("[route]\nlayers=%s", layers));
}

/* No later layer may name it, since darknet then reads it at its size before the blur. */
static void add_antialiased(builder *b) {
    bool is_large = dnt_min(b->now.w, b->now.h) > 5, is_pool = PICK(0, 1);
    int stride = is_large ? PICK(1, 2) : 1, kind = is_large ? PICK(1, 2) : 1;
    b->is_unnamed[b->count] = true;
    add(b,
        (dnt_shape){(b->now.w - kind) / stride + 1, (b->now.h - kind) / stride + 1,
                    is_pool ? b->now.c : 12},
        format("%s\nstride=%d\nantialiasing=%d",
               is_pool
                   ? "[maxpool]\nsize=2"
                   : format("[conv]\nfilters=12\nsize=3\npad=1\nactivation=%s", any_activation(b)),
               stride, kind));
    add(b, b->now, b->rules.hank ? "[maxpool]\nsize=1" : "[batchnorm]");
}

static void add_any_layer(builder *b) {
    dnt_shape s = b->now;
    bool even = s.w % 2 == 0 && s.h % 2 == 0 && dnt_min(s.w, s.h) > 5, newer = b->rules.alexeyab;
    int choice = s.c > 100 ? 0 : random_int(0, 14), factor = PICK(2, 2, 3);
    if (choice == 4 || choice == 5)
        add_route(b);
    else if (choice == 6 || choice == 7)
        add_shortcut(b);
    else if (choice == 8)
        add_pool(b, newer && PICK(0, 1) ? "local_avgpool" : "maxpool", PICK(2, 2, 3),
                 dnt_min(s.w, s.h) > 5 ? PICK(1, 2, 2) : 1);
    else if (choice == 9 && s.w < 20)
        add(b, (dnt_shape){s.w * factor, s.h * factor, s.c},
            format("[upsample]\nstride=%d\nscale=%d", factor, PICK(1, 1, 2)));
    else if (choice == 10 && even && s.c % 4 == 0)
        add(b, (dnt_shape){s.w / 2, s.h / 2, s.c * 4},
            b->rules.hank || (newer && PICK(0, 1)) ? "[reorg3d]\nstride=2" : "[reorg]\nstride=2");
    else if (choice == 11 && newer && PICK(0, 1))
        add_antialiased(b);
    else if (choice == 11)
        add(b, s,
            newer && !b->rules.hank && PICK(0, 1) ? "[batchnorm]" : "[dropout]\nprobability=.2");
    else if (choice == 12 && newer)
        add_attention(b);
    else if (choice == 13 && s.c < 40)
        add_spp(b);
    else if (choice == 14 && !b->is_unnamed[b->count - 1])
        add_csp_block(b);
    else
        add_convolution(b);
    if (even && (choice == 4 || choice == 14) && PICK(0, 1)) add_pool(b, "maxpool", 2, 2);
}

static void add_head(builder *b, int kind) {
    static const char *const names[] = {"yolo", "Gaussian_yolo", "region"};
    bool new_coords = kind == DNT_YOLO && b->rules.alexeyab && PICK(0, 1);
    add_plain_convolution(b, 2 * (b->classes + (kind == DNT_GAUSSIAN_YOLO ? 9 : 5)), 1,
                          new_coords ? "logistic" : "linear");
    const char *keys = kind == DNT_REGION ? "num=2\nanchors=1.5,2.5,4,3\nsoftmax=1"
                                          : "num=3\nmask=2,0\nanchors=5,9,30,30,14,8";
    const char *more =
        kind != DNT_REGION && b->rules.alexeyab
            ? format("\nscale_x_y=1.%d%s", PICK(0, 2), new_coords ? "\nnew_coords=1" : "")
            : "";
    b->is_unnamed[b->count] = true;
    add(b, b->now, format("[%s]\nclasses=%d\n%s%s", names[kind], b->classes, keys, more));
}

char *random_cfg(graph_rules rules) {
    builder b = {rules, .classes = PICK(1, 3, 20),
                 .now = {PICK(16, 32, 40, 45), PICK(16, 24, 32, 37), rules.channels}};
    if (rules.hank) b.now = (dnt_shape){dnt_round_up(b.now.w, 32), 32, rules.channels};
    b.text = format("[net]\nbatch=%d\nsubdivisions=1\nwidth=%d\nheight=%d\nchannels=%d\n",
                    rules.batch, b.now.w, b.now.h, b.now.c);
    if (PICK(0, 0, 0, 1)) add_pool(&b, "maxpool", 2, 1);
    add_convolution(&b);
    int kind = PICK(DNT_YOLO, DNT_YOLO, DNT_REGION, rules.alexeyab ? DNT_GAUSSIAN_YOLO : DNT_YOLO);
    for (int heads = kind == DNT_REGION ? 1 : PICK(1, 2, 3); heads > 0; heads--) {
        for (int layers = random_int(2, 7); layers > 0; layers--)
            add_any_layer(&b);
        int branch = random_int(dnt_max(b.count - 2, 0), b.count - 1);
        branch += b.is_unnamed[branch];
        add_head(&b, kind);
        if (heads > 1) add(&b, b.shapes[branch], format("[route]\nlayers=%d", branch));
    }
    return b.text;
}
