#include "calibrate/summary.h"

/* Prints the convolutions that read fp16 with the scales `now`, but not with those `before`. */
static void print_floats(FILE *out, const dnt_int8_choice *c, const char *reason,
                         const float *before, const float *now) {
    const dnt_graph *graph = &c->fitting.model->graph;
    int count = 0;
    for (int i = 0; i <= dnt_last_head(graph); i++) {
        if (graph->layers[i].kind != DNT_LAYER_CONVOLUTION || dnt_reads_int8(c, now, i) ||
            (before && !dnt_reads_int8(c, before, i)))
            continue;
        if (count++ == 0) fprintf(out, "in fp16 %s:", reason);
        fprintf(out, " %d", i);
    }
    if (count) fputc('\n', out);
}

static void print_shares(FILE *out, const dnt_int8_choice *c) {
    int convolutions = 0, quantized = 0;
    double products = 0;
    for (int i = 0; i <= dnt_last_head(&c->fitting.model->graph); i++) {
        convolutions += c->fitting.model->graph.layers[i].kind == DNT_LAYER_CONVOLUTION;
        quantized += dnt_reads_int8(c, c->scales, i);
        products += dnt_products_of(c, i);
    }
    fprintf(out, "in int8: %d of %d convolutions, with %.0f%% of the products\n\n", quantized,
            convolutions, 100 * dnt_int8_products(c, c->scales) / fmax(products, 1));
}

static void print_accuracy(FILE *out, const dnt_int8_choice *c, dnt_verdict boxes, int pictures) {
    fprintf(out,
            "scores change by %.3f (root mean square) on the %d pictures that set the scales\n",
            dnt_typical_change(&c->verdict), c->fitting.count);
    if (boxes.clear)
        fprintf(out,
                "%.1f%% of fp32's clear boxes are kept on the %d held-out pictures: %d of %d\n",
                100.0 * boxes.kept / boxes.clear, pictures, boxes.kept, boxes.clear);
    else
        fprintf(
            out,
            "the %d held-out pictures have no clear box, so the share that is kept is unknown\n",
            pictures);
    fprintf(out,
            "(a clear box scores over %.2f; a box of its class over %.2f must overlap it by more "
            "than %.1f)\n\n",
            boxes.threshold + DNT_CLEAR_MARGIN, boxes.threshold, DNT_KEPT_OVERLAP);
}

static void print_speed(FILE *out, const dnt_int8_choice *c) {
    if (!c->fitting.model->backend->is_gpu) {
        fputs("the speed-up is not measured: that needs a GPU with tensor cores\n", out);
        return;
    }
    if (c->batch_count == 0) return;
    fprintf(out, "the network on %s\nbatch    fp16 ms    int8 ms  speed-up\n",
            c->fitting.model->backend->device->name());
    for (int i = 0; i < c->batch_count; i++)
        fprintf(out, "%5d %10.3f %10.3f %8.2fx\n", c->batches[i], c->fp16_times[i] / 1e3,
                c->int8_times[i] / 1e3, c->fp16_times[i] / c->int8_times[i]);
}

void dnt_print_int8_choice(FILE *out, const dnt_int8_choice *c, const dnt_verdict *held_out,
                           int held_out_pictures) {
    print_floats(out, c, "since int8 would gain no time", NULL, c->gaining);
    print_floats(out, c, "for accuracy", c->gaining, c->accurate);
    print_floats(out, c, "since int8 was slower on this card", c->accurate, c->scales);
    print_shares(out, c);
    print_accuracy(out, c, *held_out, held_out_pictures);
    print_speed(out, c);
}
