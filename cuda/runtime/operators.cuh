// The entry of each operator family, as dnt_backend describes them.
#pragma once
#include "runtime/runtime.cuh"

namespace dnt {

constexpr size_t WORKSPACE_BYTES = 6 << 20;

size_t filter_bytes(dnt_filter_shape shape, dnt_type type);
dnt_status pack_filter(const dnt_filter_source *source, dnt_type type, void *packed, void *staging,
                       dnt_stream stream);
bool fuses_pool(const dnt_op *convolution);

dnt_status convolve(const dnt_op &op, const dnt_launch &how);
dnt_status pool(const dnt_op &op, const dnt_launch &how);
dnt_status rearrange(const dnt_op &op, const dnt_launch &how);
dnt_status combine(const dnt_op &op, const dnt_launch &how);

dnt_status preprocess(const dnt_source *sources, dnt_tensor input, dnt_type type,
                      dnt_stream stream);
dnt_status import_planes(const void *planes, dnt_tensor input, dnt_type type, dnt_stream stream);
dnt_status check_head(const dnt_head *head, dnt_type type, int batch);
dnt_status activate_head(const dnt_head_input *input, int batch, void *output, dnt_type output_type,
                         dnt_stream stream);
dnt_status decode(const dnt_decoding *decoding, dnt_stream stream);
dnt_status suppress(dnt_box_lists found, dnt_box_lists kept, int batch, int classes,
                    dnt_nms_rule rule, dnt_stream stream);

} // namespace dnt
