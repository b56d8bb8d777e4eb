/* A program is a graph compiled for one back end, type, input size and batch. It is plain data:
 * steps on views of buffers, with every choice made. */
#pragma once
#include "core/parts.h"
#include "graph/graph.h"
#include "passes/tuning.h"

typedef struct {
    const dnt_backend *backend;
    dnt_type type; /* of floats */
    int width, height;
    int batch;
    /* Programs that differ only in `batch` can share one arena, which is laid out for this many
     * pictures. Their input and their heads are in the same place. */
    int largest_batch;
    bool unfused;
    bool keeps_layers; /* every layer's output lasts to the end of a run; implies `unfused` */
    bool lacks_device; /* no kernels are chosen, so the program can be printed but not run */
    bool int8;         /* tensors with a scale in the graph are int8 */
    const dnt_tuning *tuning; /* may be null */
} dnt_target;

static inline const char *dnt_target_name(const dnt_target *target) {
    return dnt_arithmetic_name(target->int8 ? DNT_I8 : target->type);
}

/* [picture][pixel][channel], with `pitch` channels a pixel. */
typedef struct {
    dnt_type type;
    int pixels, pitch;
    size_t offset, bytes; /* in the arena; 0 bytes if fusion left it unused */
} dnt_buffer;

/* Some of a buffer's channels. */
typedef struct {
    int buffer;
    int channel; /* the first */
    dnt_shape shape;
    float scale; /* as a tensor's; a sum in place gives its buffer a new one */
} dnt_view;

/* Part of a layer's constants. */
typedef struct {
    bool exists;
    int layer;
    dnt_filter_role role;
    size_t offset; /* in bytes */
} dnt_constant;

/* The last head needs the steps of the main branch. The others may run beside them. */
typedef enum { DNT_MAIN_BRANCH, DNT_SIDE_BRANCH, DNT_BRANCHES } dnt_branch;

/* The fields mean what those of a dnt_task do. */
typedef struct {
    dnt_op op;
    int layer; /* of a fused step, the first */
    dnt_view inputs[DNT_MOST_INPUTS], output, follower_output;
    int input_count;
    dnt_constant constants[DNT_MOST_CONSTANTS];
    dnt_kernel kernel;
    bool is_tuned; /* the kernel is the tuning's choice */
    dnt_branch branch;
    bool reversed;
    int dependencies[DNT_MOST_DEPENDENCIES], dependency_count;
} dnt_step;

typedef struct {
    const dnt_graph *graph;
    dnt_target target;
    dnt_shape *shapes;
    dnt_view *views; /* read them with dnt_view_of */
    dnt_step *steps;
    dnt_buffer *buffers;
    int step_count, buffer_count;
    size_t arena_bytes;
} dnt_program;

/* Runs the passes of passes.h. Free the program whether or not this succeeds. It points to the
 * graph. Unless the target lacks one, its device must be current. */
dnt_status dnt_compile(const dnt_graph *graph, dnt_target target, dnt_program *program);
void dnt_program_free(dnt_program *program);

/* The output of a layer up to the last head, or of DNT_NETWORK_INPUT. A head's is its raw input. */
static inline dnt_view dnt_view_of(const dnt_program *program, int layer) {
    return program->views[layer + 1];
}

/* All that the step may write. Returns their number. */
static inline int dnt_outputs_of(const dnt_step *step, dnt_view outputs[DNT_MOST_OUTPUTS]) {
    outputs[0] = step->output;
    outputs[1] = step->follower_output;
    return dnt_has_follower(&step->op) ? 2 : 1;
}

/* Kernels touch whole packs of channels. */
static inline bool dnt_share_channels(dnt_view a, dnt_view b) {
    return a.buffer == b.buffer &&
           a.channel < dnt_round_up(b.channel + b.shape.c, DNT_CHANNEL_PACK) &&
           b.channel < dnt_round_up(a.channel + a.shape.c, DNT_CHANNEL_PACK);
}

/* With a null arena, these give shapes alone. The task has no constants, overflow or workspace. */
dnt_tensor dnt_tensor_of(const dnt_program *program, dnt_view view, char *arena);
dnt_task dnt_task_of(const dnt_program *program, const dnt_step *step, char *arena);
