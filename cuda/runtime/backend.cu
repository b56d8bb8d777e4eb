// Gathers the CUDA back end's tables.
#include "runtime/operators.cuh"

const dnt_backend *dnt_cuda_backend(void) {
    using namespace dnt;
    static constexpr dnt_filter_table filters = {filter_bytes, pack_filter};
    static constexpr dnt_detection_table detection = {preprocess, import_planes, activate_head,
                                                      decode, suppress};
    static constexpr dnt_operator_table operators = {
        dnt_transfer_open, dnt_transfer_close, dnt_upload,  dnt_download,
        dnt_cast,          dnt_resize,         dnt_nms_sort};
    static constexpr dnt_backend backend = {
        true,          &DEVICE_TABLE,    &MEMORY_TABLE, &STREAM_TABLE, &filters,
        &KERNEL_TABLE, &EXECUTION_TABLE, &detection,    &operators};
    return &backend;
}
