/* Calls operators of release 1.0.0's other two headers, through each of their structs, and prints
 * the results. Without a card it prints how the first call was refused. */
#include <cuda_runtime_api.h>
#include <darknet_turbo_image.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void must(dnt_status status) {
    if (status == DNT_OK && cudaDeviceSynchronize() == cudaSuccess) return;
    puts(status == DNT_NO_DEVICE ? "no device" : dnt_error());
    exit(status != DNT_NO_DEVICE);
}

/* Memory that both sides can use. */
static float *shared(const float *values, size_t count) {
    void *memory;
    if (cudaMallocHost(&memory, 4096)) exit(1);
    memset(memory, 0, 4096);
    return count ? memcpy(memory, values, count * sizeof *values) : memory;
}

static void print(const char *name, const float *values, int count) {
    printf("%s", name);
    for (int i = 0; i < count; i++)
        printf(" %g", values[i]);
    puts("");
}

int main(void) {
    dnt_transfer *transfer;
    must(dnt_transfer_open(&transfer));
    float *in = shared(NULL, 0), *out = shared(NULL, 0), back[2];
    must(dnt_upload(transfer, in, DNT_F32, (const float[]){1, 2}, 2, NULL));
    must(dnt_cast(&(dnt_cast_sample){in, out, 2}, 1, DNT_F32, DNT_F32, 2, 1, NULL));
    must(dnt_download(transfer, back, out, DNT_F32, 2, NULL));
    dnt_transfer_close(transfer);
    print("cast", back, 2);

    dnt_resize_options doubling = {.size = sizeof doubling,
                                   .type = DNT_F32,
                                   .images = 1,
                                   .channels = 1,
                                   .source_width = 2,
                                   .source_height = 1,
                                   .width = 4,
                                   .height = 1};
    must(dnt_resize(&doubling, in, out, NULL));
    print("resize", out, 4);

    must(dnt_image_flip((dnt_image){in, 2, 1, 1, DNT_F32, 0}, (dnt_image){out, 2, 1, 1, DNT_F32, 0},
                        DNT_FLIP_LEFT_RIGHT, NULL));
    print("flip", out, 2);

    dnt_head head = {
        .size = sizeof head, .kind = DNT_YOLO, .width = 1, .height = 1, .anchors = 1, .classes = 1};
    must(dnt_activate_head(&head, shared(NULL, 0), out, DNT_F32, 1, NULL));
    print("head", out, 6);

    float *scores = shared((const float[]){0.5f, 0.75f}, 2);
    must(dnt_nms_sort(shared((const float[]){1, 1, 2, 2, 1, 1, 2, 2}, 8), scores, 2, 1, 0.5f, 0,
                      NULL));
    print("nms", scores, 2);
    return 0;
}
