/* The operators in plain C: their definition, and the kernels' oracle.
 * Tensors are fp32. Streams are ignored. */
#pragma once
#include "core/backend.h"

/* A long double holds every value of every type exactly. Storing rounds as dnt_cast says. */
long double dnt_cpu_load(const void *data, dnt_type type, size_t index);
void dnt_cpu_store(void *data, dnt_type type, size_t index, long double value);

static inline float dnt_cpu_load_float(const void *data, dnt_type type, size_t index) {
    return type == DNT_F32 ? ((const float *)data)[index] : (float)dnt_cpu_load(data, type, index);
}

static inline void dnt_cpu_store_float(void *data, dnt_type type, size_t index, float value) {
    if (type == DNT_F32)
        ((float *)data)[index] = value;
    else
        dnt_cpu_store(data, type, index, value);
}

static inline float *dnt_cpu_pixel(dnt_tensor tensor, int n, int y, int x) {
    return (float *)tensor.data + dnt_pixel_offset(tensor, n, y, x);
}

size_t dnt_cpu_filter_bytes(dnt_filter_shape shape, dnt_type type);
dnt_status dnt_cpu_pack_filter(const dnt_filter_source *source, dnt_type type, void *packed,
                               void *staging, dnt_stream stream);
size_t dnt_cpu_integer_filter_bytes(dnt_filter_shape shape);
void dnt_cpu_pack_integer_filter(const dnt_filter_source *source, void *packed);
/* A row of a convolution of int8 values, before its activation, as [x][output]. */
dnt_status dnt_cpu_sum_row_of_integers(const dnt_task *task, int n, int y, int width, float *sums);
/* What an op ends with if its output is int8. */
void dnt_cpu_round_output(dnt_tensor output);
dnt_status dnt_cpu_convolve(const dnt_task *task);
dnt_status dnt_cpu_run(const dnt_task *task, dnt_stream stream);

dnt_status dnt_cpu_preprocess(const dnt_source *sources, dnt_tensor input, dnt_stream stream);
dnt_status dnt_cpu_import_planes(const void *planes, dnt_tensor input, dnt_stream stream);
dnt_status dnt_cpu_activate_head(const dnt_head_input *input, int batch, void *output,
                                 dnt_type output_type, dnt_stream stream);
dnt_status dnt_cpu_decode(const dnt_decoding *decoding, dnt_stream stream);
dnt_status dnt_cpu_suppress(dnt_box_lists found, dnt_box_lists kept, int batch, dnt_suppression how,
                            dnt_stream stream);

__typeof__(dnt_cast) dnt_cpu_cast;
__typeof__(dnt_resize) dnt_cpu_resize;
__typeof__(dnt_nms_sort) dnt_cpu_nms_sort;
__typeof__(dnt_nms_obj) dnt_cpu_nms_obj;
