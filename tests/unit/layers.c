/* Each layer, from a cfg through its program, against values worked out by hand or by OpenCV. */
#include "reader/reader.h"
#include "support/models.h"

#define VALUES(...) ((floats){(float[]){__VA_ARGS__}, COUNT(((float[]){__VA_ARGS__}))})

static const floats none;

static void close_network(void *network) {
    dnt_network_close(network);
}

/* Runs `body` on planar `input`, which holds whole pictures. It must end in a head. */
static dnt_network *run_cfg(const dnt_backend *backend, dnt_shape shape, const char *body,
                            floats weights, floats input) {
    dnt_network *network;
    model_files files = written_model(
        format("[net]\nwidth=%d\nheight=%d\nchannels=%d\n%s", shape.w, shape.h, shape.c, body),
        weights.values, weights.count);
    dnt_target target = {.type = DNT_F32,
                         .width = shape.w,
                         .height = shape.h,
                         .batch = (int)input.count / (shape.w * shape.h * shape.c)};
    OK(dnt_network_open(model_on(backend, files), target, NULL, &network));
    OK(network->backend->detection->import_planes(input.values, network->input, NULL));
    OK(dnt_network_run(network, network->batch));
    return at_end(close_network, network);
}

/* A head of six copies of the layers' output shows it raw. Layer 0 is the input itself. */
static void check_layers(dnt_shape shape, const char *layers, int channels, floats weights,
                         floats input, floats expected) {
    describe_case("%s", layers);
    const char *body = format(
        "[dropout]\n%s\n[route]\nlayers=-1,-1,-1,-1,-1,-1\n[yolo]\nanchors=1,1\nclasses=%d\n",
        layers, 6 * channels - 5);
    const dnt_backend *backends[] = {dnt_reference_backend(), dnt_cpu_backend()};
    for (int b = 0; b < COUNT(backends); b++) {
        const dnt_network *network = run_cfg(backends[b], shape, body, weights, input);
        const dnt_head_input *raw = network->heads;
        size_t cells = (size_t)raw->head.width * raw->head.height;
        CHECK(cells * channels * network->batch == expected.count);
        for (size_t i = 0; i < expected.count; i++)
            NEAR(((const float *)raw->data)[i / cells / channels * raw->picture_step +
                                            i % cells * raw->cell_step + i / cells % channels],
                 expected.values[i], 2e-5 * (1 + fabsf(expected.values[i])));
    }
}

static floats counting(int count) {
    floats made = {scratch(count * sizeof(float)), count};
    for (int i = 0; i < count; i++)
        made.values[i] = (float)i + 1;
    return made;
}

static const dnt_shape PIXEL = {1, 1, 1}, THREE_BY_THREE = {3, 3, 1};

TEST(layer_activations) {
    static const struct {
        const char *name;
        float at[4]; /* -3, -0.5, 1.5 and 7 */
    } curves[] = {{"linear", {-3, -0.5f, 1.5f, 7}},
                  {"leaky", {-0.3f, -0.05f, 1.5f, 7}},
                  {"revleaky", {-0.3f, -0.05f, 1.5f, 7}},
                  {"relu", {0, 0, 1.5f, 7}},
                  {"relie", {-0.03f, -0.005f, 1.5f, 7}},
                  {"relu6", {0, 0, 1.5f, 6}},
                  {"logistic", {0.047426f, 0.377541f, 0.817574f, 0.999089f}},
                  {"swish", {-0.142278f, -0.188770f, 1.226362f, 6.993623f}},
                  {"mish", {-0.145647f, -0.220744f, 1.403378f, 6.999988f}},
                  {"hard_mish", {0, -0.375f, 1.5f, 7}},
                  {"gelu", {-0.003637f, -0.154286f, 1.399572f, 7}},
                  {"elu", {-0.950213f, -0.393469f, 1.5f, 7}},
                  {"selu", {-1.670504f, -0.691731f, 1.57605f, 7.3549f}},
                  {"tanh", {-0.995055f, -0.462117f, 0.905148f, 0.999998f}},
                  {"loggy", {-0.905148f, -0.244919f, 0.635149f, 0.998178f}},
                  {"ramp", {-0.3f, -0.05f, 1.65f, 7.7f}},
                  {"plse", {0.125f, 0.4375f, 0.6875f, 1.03f}},
                  {"stair", {-2, -0.5f, 0.5f, 3}},
                  {"hardtan", {-1, -0.5f, 1, 1}},
                  {"lhtan", {-0.003f, -0.0005f, 1.0005f, 1.006f}}};
    for (int i = 0; i < COUNT(curves); i++)
        check_layers(PIXEL, format("[convolutional]\nactivation=%s", curves[i].name), 1,
                     VALUES(0, 1), VALUES(-3, -0.5f, 1.5f, 7), (floats){(float *)curves[i].at, 4});
}

TEST(layer_convolutions) {
    floats sum = VALUES(0, 1, 1, 1, 1, 1, 1, 1, 1, 1);
    check_layers(THREE_BY_THREE, "[convolutional]\nsize=3\npad=1\nactivation=linear", 1, sum,
                 counting(9), VALUES(12, 21, 16, 27, 45, 33, 24, 39, 28));
    check_layers(THREE_BY_THREE, "[convolutional]\nsize=3\npad=1\nstride_x=2\nactivation=linear", 1,
                 sum, counting(9), VALUES(12, 16, 27, 33, 24, 28));
    check_layers(THREE_BY_THREE, "[convolutional]\nsize=3\npad=1\ndilation=2\nactivation=linear", 1,
                 sum, counting(9), VALUES(20, 10, 20, 10, 5, 10, 20, 10, 20));
    check_layers(THREE_BY_THREE, "[convolutional]\nstride=2\nactivation=linear", 1, VALUES(0, 1),
                 counting(9), VALUES(1, 3, 7, 9));
    check_layers((dnt_shape){1, 1, 4}, "[convolutional]\nfilters=2\ngroups=2\nactivation=linear", 2,
                 VALUES(0, 100, 1, 2, 3, 4), counting(4), VALUES(5, 125));
    /* Bias 1, scale 3, mean 2 and a variance so small that the 1e-5 under the root counts. */
    check_layers(PIXEL, "[convolutional]\nbatch_normalize=1\nactivation=linear", 1,
                 VALUES(1, 3, 2, 9e-5f, 4), counting(1), VALUES(601));
    check_layers(
        PIXEL,
        "[convolutional]\nactivation=linear\n[convolutional]\nshare_index=1\nactivation=linear", 1,
        VALUES(1, 3), counting(1), VALUES(13));
}

TEST(layer_pools) {
    check_layers(THREE_BY_THREE, "[maxpool]\nsize=2\nstride=1", 1, none, counting(9),
                 VALUES(5, 6, 6, 8, 9, 9, 8, 9, 9));
    check_layers(THREE_BY_THREE, "[maxpool]\nsize=2\nstride=2", 1, none, counting(9),
                 VALUES(5, 6, 8, 9));
    check_layers(THREE_BY_THREE, "[local_avgpool]\nsize=2\nstride=2", 1, none, counting(9),
                 VALUES(3, 4.5f, 7.5f, 9));
    check_layers((dnt_shape){3, 2, 2}, "[avgpool]", 2, none, counting(12), VALUES(3.5f, 9.5f));
}

TEST(layer_route_slices_every_picture) {
    check_layers((dnt_shape){2, 1, 2}, "[route]\nlayers=0\ngroups=2\ngroup_id=1", 1, none,
                 counting(12), VALUES(3, 4, 7, 8, 11, 12));
    check_layers((dnt_shape){1, 1, 16}, "[route]\nlayers=0\ngroups=2\ngroup_id=1", 8, none,
                 counting(32),
                 VALUES(9, 10, 11, 12, 13, 14, 15, 16, 25, 26, 27, 28, 29, 30, 31, 32));
}

TEST(layer_shortcut_of_64_channels_onto_256) {
    floats expected = counting(256);
    for (int c = 0; c < 64; c++)
        expected.values[c] += 193 + (float)c;
    check_layers((dnt_shape){1, 1, 256},
                 "[route]\nlayers=0\ngroups=4\ngroup_id=3\n[route]\nlayers=0\n[shortcut]\nfrom=1",
                 256, none, counting(256), expected);
}

TEST(layer_weighted_shortcuts) {
    const dnt_shape two = {1, 1, 2};
    const char *tenfold = "[upsample]\nstride=1\nscale=10\n[shortcut]\n";
    check_layers(two, format("%sfrom=0,0,1", tenfold), 2, none, counting(2), VALUES(22, 44));
    check_layers(two, format("%sfrom=0\nalpha=2\nbeta=-3", tenfold), 2, none, counting(2),
                 VALUES(17, 34));
    check_layers(two, format("%sfrom=0\nweights_type=per_channel", tenfold), 2, VALUES(1, 2, 3, 4),
                 counting(2), VALUES(13, 48));
    check_layers(two,
                 format("%sfrom=0\nweights_type=per_feature\nweights_normalization=relu", tenfold),
                 2, VALUES(3, -1), counting(2), VALUES(30.001f / 3.0011f, 60.002f / 3.0011f));
    check_layers(
        two, format("%sfrom=0\nweights_type=per_feature\nweights_normalization=softmax", tenfold),
        2, VALUES(5, 5), counting(2), VALUES(11 / 2.0001f, 22 / 2.0001f));
}

TEST(layer_attention) {
    const dnt_shape shape = {2, 1, 2};
    check_layers(shape, "[avgpool]\n[scale_channels]\nfrom=0", 2, none, counting(4),
                 VALUES(1.5f, 3, 10.5f, 14));
    check_layers(shape, "[route]\nlayers=0\ngroups=2\n[scale_channels]\nfrom=0\nscale_wh=1", 2,
                 none, counting(4), VALUES(1, 4, 3, 8));
    check_layers(shape, "[sam]\nfrom=0", 2, none, counting(4), VALUES(1, 4, 9, 16));
}

TEST(layer_upsample_and_space_to_depth) {
    check_layers((dnt_shape){2, 1, 1}, "[upsample]\nscale=3", 1, none, counting(2),
                 VALUES(3, 3, 6, 6, 3, 3, 6, 6));
    check_layers((dnt_shape){4, 2, 2}, "[reorg3d]\nstride=2", 8, none, counting(16),
                 VALUES(1, 3, 9, 11, 2, 4, 10, 12, 5, 7, 13, 15, 6, 8, 14, 16));
}

static floats read_npy(const char *name) {
    size_t size;
    unsigned char *bytes =
        (unsigned char *)read_file_whole(test_data(format("layers/%s.npy", name)), &size);
    size_t header = 10 + bytes[8] + 256 * (size_t)bytes[9];
    return (floats){memmove(bytes, bytes + header, size - header), (size - header) / sizeof(float)};
}

TEST(layer_reorg_matches_opencv) {
    check_layers((dnt_shape){26, 26, 64}, "[reorg]\nstride=2", 256, none, read_npy("reorg.input"),
                 read_npy("reorg"));
}

static box_list decode_all(const dnt_network *network, float threshold) {
    box_list list = {scratch(20000 * sizeof(dnt_box)), 0};
    OK(network->backend->detection->decode(
        &(dnt_decoding){network->heads, 1, 1, threshold, .found = {list.boxes, &list.count, 20000}},
        NULL));
    return list;
}

/* OpenCV zeroes most scores, so only the rest are compared. */
TEST(layer_region_matches_opencv) {
    floats expected = read_npy("region");
    const char *region = strstr(read_file_whole(test_data("layers/region.cfg"), NULL), "[region]");
    box_list found = decode_all(run_cfg(dnt_reference_backend(), (dnt_shape){13, 13, 125}, region,
                                        none, read_npy("region.input")),
                                0);
    CHECK(found.count == 845 * 20);
    int scores = 0;
    for (const dnt_box *box = found.boxes; box < found.boxes + found.count; box++) {
        const float *row = expected.values + 25 * (size_t)box->origin,
                    ours[] = {box->x, box->y, box->width, box->height, box->objectness};
        for (int i = 0; i < 5; i++)
            NEAR(ours[i], row[i], 1e-6);
        if (row[5 + box->class_id] != 0) NEAR(box->score, row[5 + box->class_id], 1e-6);
        scores += row[5 + box->class_id] != 0;
    }
    CHECK(scores > 0);
}

/* The entries go in the last cell of a grid 4 wide and 2 high; the other cells hold no object. */
static void check_box(const char *head, floats weights, floats entries, dnt_box expected) {
    describe_case("%s", head);
    floats input = {scratch(8 * entries.count * sizeof(float)), 8 * entries.count};
    for (size_t i = 0; i < input.count; i++)
        input.values[i] = i % 8 == 7 ? entries.values[i / 8] : -30;
    box_list found =
        decode_all(run_cfg(dnt_reference_backend(), (dnt_shape){4, 2, (int)entries.count}, head,
                           weights, input),
                   0.001f);
    CHECK(found.count == 1 && found.boxes->class_id == expected.class_id);
    for (int i = 0; i < 5; i++)
        NEAR((&found.boxes->x)[i], (&expected.x)[i], 1e-6);
}

/* The logistic of ln 3 is 0.75. */
#define LN3 1.0986123f

TEST(layer_yolo_boxes) {
    floats entries = VALUES(LN3, -LN3, LN3, 0, LN3, 0);
    const char *yolo = "[yolo]\nclasses=1\nnum=2\nmask=1\nanchors=9,9,1,1\n";
    /* Each axis scales by its own size. */
    check_box(yolo, none, entries, (dnt_box){3.75f / 4, 1.25f / 2, 3.0f / 4, 1.0f / 2, 0.375f});
    check_box(format("%sscale_x_y=1.2", yolo), none, entries,
              (dnt_box){3.8f / 4, 1.2f / 2, 3.0f / 4, 1.0f / 2, 0.375f});
    /* One logistic, the convolution's, and a size of (2s)^2 anchors. */
    check_box(
        format("[convolutional]\nfilters=6\ngroups=6\nactivation=logistic\n%snew_coords=1", yolo),
        VALUES(0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1), entries,
        (dnt_box){3.75f / 4, 1.25f / 2, 2.25f / 4, 1.0f / 2, 0.375f});
    /* No built-in limit cuts a score just over the threshold of 0.001. */
    check_box(yolo, none, VALUES(0, 0, 0, 0, -logf(399), 0),
              (dnt_box){3.5f / 4, 1.5f / 2, 1.0f / 4, 1.0f / 2, 0.00125f});
}

TEST(layer_gaussian_and_tree_boxes) {
    floats entries = VALUES(LN3, 0, -LN3, 0, LN3, -LN3, 0, -LN3, LN3, 0);
    const char *gaussian = "[Gaussian_yolo]\nclasses=1\nanchors=1,1\n";
    check_box(gaussian, none, entries,
              (dnt_box){3.75f / 4, 1.25f / 2, 0.75f, 0.5f, 0.375f * 0.625f});
    check_box(format("%syolo_point=left_top", gaussian), none, entries,
              (dnt_box){3.75f / 4 + 0.375f, 1.25f / 2 + 0.25f, 0.75f, 0.5f, 0.375f * 0.625f});
    /* animal 0.75 of the roots, and cat 0.75 of the animals. */
    const char *tree = write_text("words.tree", "animal -1\nthing -1\ndog 0\ncat 0\n");
    check_box(format("[region]\nclasses=4\nanchors=2,1\ntree=%s", tree), none,
              VALUES(0, 0, 0, 0, 0, LN3, 0, 0, LN3),
              (dnt_box){3.5f / 4, 1.5f / 2, 0.5f, 0.5f, 0.5625f, 0, 3});
}

TEST(layer_batch_norm) {
    /* Biases, scales, means and variances. */
    check_layers((dnt_shape){2, 1, 2}, "[batchnorm]", 2, VALUES(1, -1, 2, 3, 1, 2, 4, 9),
                 counting(4), VALUES(1, 2, 0, 1));
}

TEST(layer_antialiasing) {
    check_layers(THREE_BY_THREE, "[maxpool]\nsize=1\nstride=2\nantialiasing=1\n[dropout]", 1, none,
                 counting(9), VALUES(21 / 16.0f, 33 / 16.0f, 57 / 16.0f, 69 / 16.0f));
    check_layers(THREE_BY_THREE, "[conv]\nactivation=relu\nantialiasing=2\n[dropout]", 1,
                 VALUES(-2, 1), counting(9), VALUES(1.25f, 2, 4, 5));
}
