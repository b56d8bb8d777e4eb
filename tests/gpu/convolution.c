/* Every tiling of every convolution kernel against the CPU op. */
#include "gpu/device.h"

typedef struct {
    dnt_type type;
    int n, h, w, inputs, outputs, groups;
    dnt_window window;
    bool stem, residual, upsample, pool;
    float bias;
} convolution;

static convolution random_convolution(dnt_type type) {
    convolution c = {type,
                     random_int(1, 3),
                     random_int(1, 23),
                     random_int(1, 23),
                     PICK(1, 5, 8, 16, 24, 32, 45, 48, 64, 64, 96, 128, 160, 256),
                     PICK(1, 8, 18, 32, 40, 64, 75, 128, 136, 255, 264),
                     1};
    int size = PICK(1, 1, 2, 3, 3, 3, 3, 5), stride = PICK(1, 1, 1, 2, 2, 3),
        dilation = size % 2 && size > 1 ? PICK(1, 1, 1, 2) : 1;
    int pad = dilation > 1 || size > dnt_min(c.h, c.w) ? size / 2
                                                       : PICK(size / 2, size / 2, size / 2, 0, 2);
    c.window = (dnt_window){size, stride, PICK(stride, stride, 1), pad * dilation, dilation};
    int fusion = PICK(0, 0, 1, 1, 2);
    c.residual = fusion == 1;
    c.upsample = fusion == 2;
    return c;
}

static void pack_both(dnt_task *host, dnt_task *device, float bias) {
    dnt_filter_shape shape = host->op.convolution.filter;
    size_t count = dnt_filter_weights(shape);
    float reach = 2 / sqrtf((float)count / (float)shape.outputs);
    float *weights = random_floats(count, -reach, reach),
          *scales = scratch(shape.outputs * sizeof(float));
    stored_as(weights, count, device->output.type);
    for (int i = 0; i < shape.outputs; i++)
        scales[i] = (float)PICK(1, 2, -1);
    dnt_filter_source source = {shape, weights, scales,
                                random_floats(shape.outputs, bias - 1, bias + 1)};
    void *on_host = scratch(dnt_cpu_filter_bytes(shape, DNT_F32)),
         *on_device = to_device(NULL, need_gpu()->filters->bytes(shape, device->output.type));
    OK(dnt_cpu_pack_filter(&source, DNT_F32, on_host, NULL, NULL));
    OK(need_gpu()->filters->pack(
        &source, device->output.type, on_device,
        to_device(NULL, (count + 2 * (size_t)shape.outputs) * sizeof(float)), NULL));
    host->constants[0] = on_host;
    device->constants[0] = on_device;
}

static void check_all_tilings(convolution c) {
    const dnt_backend *gpu = need_gpu();
    dnt_window window = c.window;
    int channels = c.stem ? 4 : dnt_round_up(c.inputs, DNT_CHANNEL_PACK),
        padding = 2 * window.pad / window.dilation - window.size;
    int h = (c.h + padding) / window.stride_y + 1, w = (c.w + padding) / window.stride_x + 1;
    twin in = random_twin(c.type, c.n, c.h, c.w, c.inputs, channels), other = {0};
    if (c.residual)
        other =
            random_twin(c.type, c.n, h, w, c.outputs, dnt_round_up(c.outputs, DNT_CHANNEL_PACK));
    twin out = blank_twin(c.type, c.n,
                          c.upsample ? 2 * h
                          : c.pool   ? h / 2
                                     : h,
                          c.upsample ? 2 * w
                          : c.pool   ? w / 2
                                     : w,
                          c.outputs, PICK(0, DNT_CHANNEL_PACK));
    dnt_op op = {DNT_OP_CONVOLVE,
                 .convolution = {{c.inputs, c.outputs, c.groups, window.size, channels},
                                 window,
                                 c.bias != 0 ? DNT_LEAKY : random_int(0, DNT_FIRST_UNFUSED - 1),
                                 c.upsample ? DNT_THEN_UPSAMPLE
                                 : c.pool   ? DNT_THEN_POOL
                                            : DNT_THEN_STORE}};
    dnt_task host = host_task(op, in, other, out), device = device_task(op, in, other, out);
    pack_both(&host, &device, c.bias);
    OK(dnt_cpu_run(&host, NULL));

    dnt_candidate candidates[DNT_MOST_CANDIDATES];
    for (int i = 0, count = gpu->kernels->list(&device, candidates); i < count; i++) {
        char name[80];
        gpu->kernels->name(device.kernel = candidates[i].kernel, name, sizeof name);
        describe_case("%s: %dx%dx%dx%d to %d, groups %d, size %d, stride %dx%d, pad %d, dilation "
                      "%d, activation %d, fused %d%d%d",
                      name, c.n, c.h, c.w, c.inputs, c.outputs, c.groups, window.size,
                      window.stride_x, window.stride_y, window.pad, window.dilation,
                      op.convolution.activation, c.residual, c.upsample, c.pool);
        poison_twin(out);
        *device.overflow = 0;
        OK(gpu->execution->run(&device, NULL));
        OK(gpu->streams->finish(NULL));
        CHECK(*device.overflow == (c.bias > 65520));
        if (!*device.overflow)
            check_twin(out, dnt_round_up(c.outputs, DNT_CHANNEL_PACK) - c.outputs,
                       c.type == DNT_F16 ? 6e-4 : 2e-5);
    }
    release_scratch();
}

TEST(gpu_convolution_dense) {
    for (int i = 0; i < cases(60); i++)
        check_all_tilings(random_convolution(DNT_F16));
}

/* Rows of any length, down to one pixel, end anywhere within a tile. */
TEST(gpu_convolution_three_taps_from_one_row) {
    for (int i = 0; i < cases(20); i++) {
        convolution c = random_convolution(DNT_F16);
        c.w = PICK(1, 2, c.w, c.w, c.w);
        c.window = (dnt_window){3, 1, 1, 1, 1};
        c.inputs = PICK(32, 64, 64, 96, 128, 192);
        check_all_tilings(c);
    }
}

TEST(gpu_convolution_more_tiles_than_multiprocessors) {
    check_all_tilings(
        (convolution){DNT_F16, 2, 131, 133, 16, 136, 1, {3, 1, 1, 1, 1}, .residual = true});
    /* A lone picture, of which only the last tiles are split. */
    check_all_tilings(
        (convolution){DNT_F16, 1, 91, 93, 64, 136, 1, {3, 1, 1, 1, 1}, .residual = true});
    if (!is_quick_run())
        check_all_tilings((convolution){DNT_F16, 5, 131, 133, 136, 24, 1, {1, 1, 1, 0, 1}});
}

TEST(gpu_convolution_stem_and_pool) {
    for (int i = 0; i < cases(80); i++) {
        convolution c = random_convolution(DNT_F16);
        c.stem = i % 3 > 0;
        c.inputs = c.stem ? random_int(1, 4) : PICK(8, 13, 16, 32);
        if (i % 2)
            c = (convolution){DNT_F16,   c.n, 2 * c.h,         2 * c.w, c.inputs,
                              c.outputs, 1,   {3, 1, 1, 1, 1}, c.stem,  .pool = true};
        check_all_tilings(c);
    }
}

TEST(gpu_convolution_grouped_and_depthwise) {
    for (int i = 0; i < cases(80); i++) {
        convolution c = random_convolution(i % 2 ? DNT_F16 : DNT_F32);
        bool depthwise = i % 8 > 1;
        c.groups = depthwise ? c.inputs + 1 : PICK(2, 3, 8);
        c.inputs = c.groups * (depthwise ? 1 : random_int(1, 9));
        c.outputs = c.groups * (depthwise ? 1 : random_int(2, 9));
        check_all_tilings(c);
    }
}

TEST(gpu_convolution_fp32) {
    for (int i = 0; i < cases(40); i++) {
        convolution c = random_convolution(DNT_F32);
        if (i % 4 == 0) c.stem = (c.inputs = random_int(1, 4));
        check_all_tilings(c);
    }
}

TEST(gpu_convolution_flags_overflow) {
    check_all_tilings((convolution){DNT_F16, 1, 9, 7, 32, 136, 1, {3, 1, 1, 1, 1}, .bias = 7e4f});
    check_all_tilings((convolution){DNT_F16, 1, 9, 7, 32, 136, 1, {3, 1, 1, 1, 1}, .bias = 6e4f});
    check_all_tilings((convolution){DNT_F16, 1, 9, 7, 12, 12, 12, {3, 1, 1, 1, 1}, .bias = 7e4f});
    check_all_tilings((convolution){
        DNT_F16, 1, 8, 6, 3, 16, 1, {3, 1, 1, 1, 1}, .stem = true, .pool = true, .bias = 7e4f});
}
