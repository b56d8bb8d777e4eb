/* Chooses the scales, and the layers that stay in fp16. */
#pragma once
#include "calibrate/trials.h"

enum { DNT_TIMED_BATCHES = 2 };

/* Set the first three, and start the rest from zero. */
typedef struct {
    dnt_sample fitting; /* open */
    int asked_batch;    /* 1 or less if the user has named none */
    dnt_clock *now;

    /* One for each layer: of all that could gain time, of those that are accurate enough, and of
     * the outcome. */
    float *gaining, *accurate, *scales;
    dnt_verdict verdict; /* of the outcome */
    int batches[DNT_TIMED_BATCHES], batch_count;
    double fp16_times[DNT_TIMED_BATCHES], int8_times[DNT_TIMED_BATCHES];

    int *stages;
    float *tried;
    double *cost; /* of each stage: its noise for each of the products that it speeds up */
} dnt_int8_choice;

/* Free the choice whether or not this succeeds. */
dnt_status dnt_choose_int8(dnt_int8_choice *choice);
void dnt_free_int8_choice(dnt_int8_choice *choice);

/* Whether the layer is a convolution of int8 values, with these scales. */
bool dnt_reads_int8(const dnt_int8_choice *choice, const float *scales, int layer);
/* Multiplications for one picture: of a layer, and of all that read int8. */
double dnt_products_of(const dnt_int8_choice *choice, int layer);
double dnt_int8_products(const dnt_int8_choice *choice, const float *scales);
