/* Models and pictures for tests. All of it goes with the test's scratch memory. */
#pragma once
#include "darknet_turbo_queue.h"
#include "engine/detector.h"
#include "support/agreement.h"
#include "support/test.h"

typedef struct {
    char *cfg, *weights;
} model_files;

/* "shapes-v2" and "shapes-v3" are built in; other names are those of the test data. */
model_files trained_model(const char *name);
/* These values, behind a header. */
model_files written_model(const char *cfg_text, const float *weights, size_t count);
model_files generated_model(const char *cfg_text, dnt_picture picture);
/* shapes-v3 with its first layer's scale and bias times `factor`, and the second's weights times
 * `undone`. */
model_files amplified(float factor, float undone);
/* One box, whose objectness before its logistic is 1 + red * gain^2 * undone. */
model_files red_amplifier(float gain, float undone);
/* The cfg's text with each line that starts with `key` replaced. */
char *with_line(const char *text, const char *key, const char *line);

dnt_picture load_picture(const char *path);
/* Up to the last sample: the last row has no padding behind it. It needs its pitch. */
size_t picture_bytes(const dnt_picture *picture);
dnt_picture random_picture(int width, int height, dnt_format format);
/* The pictures of coco64. */
char **photos(int *count);

typedef struct {
    bool alexeyab;       /* use the layers that only that fork has */
    bool avoid_cpu_bugs; /* leave out what stock gets wrong on the CPU */
    int channels, batch;
    bool hank; /* keep to the layers and sizes that hank-ai's darknet takes */
} graph_rules;

char *random_cfg(graph_rules rules);

/* Letterboxing. Skips the test if the mode needs a GPU that is not there. */
dnt_options options_for(dnt_mode mode);
/* Gathers the warnings of a detector with these options, a line each. */
char **hear_warnings(dnt_options *options);
/* A small input, and every box kept, so that the boxes show any change of a pixel. */
dnt_options revealing_options(dnt_mode mode);
dnt_detector *open_detector(model_files model, dnt_options options);
dnt_model *model_on(const dnt_backend *backend, model_files files);
dnt_detector *detector_of(dnt_model *model, dnt_options options);
/* With several cards, it names the first one that many times. */
dnt_queue *open_queue(const dnt_detector *detector, dnt_queue_options options);
/* They belong to the detector. */
box_list boxes_of(const dnt_detector *detector, int picture);
/* Bit for bit. False if there are none. */
bool are_identical(box_list a, box_list b);
void check_agreement(box_list a, box_list b);
box_list detect_one(dnt_detector *detector, dnt_picture picture);

typedef struct {
    float *values;
    size_t count;
} floats;

/* One picture's heads after the latest detection, end to end, as darknet's layers output them.
 * Regions are of `region_kind`. */
floats detector_heads(const dnt_detector *detector, int picture, dnt_head_kind region_kind);

/* A test on the CPU and another in fp16. */
#define ON_BOTH(group, name)                                                                       \
    static void name(dnt_mode mode);                                                               \
    TEST(group##_##name##_cpu) {                                                                   \
        name(DNT_CPU);                                                                             \
    }                                                                                              \
    TEST(group##_##name##_gpu) {                                                                   \
        name(DNT_FP16);                                                                            \
    }                                                                                              \
    static void name(dnt_mode mode)

typedef struct {
    double host, gpu;
} memory_use;

memory_use memory_in_use(dnt_mode mode);
void check_memory_is_flat(memory_use before, dnt_mode mode);
