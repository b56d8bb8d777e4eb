/* darknet_calls.h for pjreddie's and AlexeyAB's darknet. */
#pragma once
#include "hosts/common/hooks.h"
#include "support/agreement.h"

DNT_STOCK(network_predict);

#ifdef DNT_ALEXEYAB
void load_weights(network *net, char *filename);
int resize_network(network *net, int w, int h);
float train_network(network net, data d);
#define AS_PASSED(net) (*(net))

static inline network *load_for_detection(char *cfg, char *weights, int batch) {
    return load_network_custom(cfg, weights, 0, batch);
}

static inline void unload(network *net) {
    free_network(*net);
    free(net);
}

#else
#define AS_PASSED(net) (net)

/* The buffers are those of the cfg's batch, which must be no smaller. */
static inline network *load_for_detection(char *cfg, char *weights, int batch) {
    network *net = load_network(cfg, weights, 0);
    set_batch_network(net, batch);
    return net;
}

static inline void unload(network *net) {
    free_network(net);
}

#endif

static inline network *load_for_training(char *cfg, char *weights) {
    return load_network(cfg, weights, 0);
}

static inline float *predict(network *net, float *input) {
    return network_predict(AS_PASSED(net), input);
}

static inline void predict_on_stock(network *net, float *input) {
    dnt_stock_network_predict(AS_PASSED(net), input);
}

static inline void train_once(network *net, float *input, float *truth) {
    data one = {.X = {1, net->inputs, &input}, .y = {1, net->layers[net->n - 1].truths, &truth}};
    train_network(AS_PASSED(net), one);
}

static inline void pull_output(const layer *l) {
#ifdef GPU
    cuda_pull_array(l->output_gpu, l->output, l->outputs);
#endif
}

/* pjreddie's CPU path divides by sqrt(variance) + 1e-6, unlike the GPU path that weights are
 * trained on. This gives it the variances that make up for that, after which only stock may run
 * `net`.
 *
 * AlexeyAB's antialiasing moves the process to a stream that its im2col does not wait for. This
 * keeps it on the usual one. */
static inline void make_oracle(network *net) {
#if !defined(DNT_ALEXEYAB) && !defined(GPU)
    for (layer *l = net->layers; l < net->layers + net->n; l++)
        for (int f = 0; l->batch_normalize && f < l->n; f++)
            l->rolling_variance[f] = (float)pow(sqrt(l->rolling_variance[f] + 1e-5) - 1e-6, 2);
#elif defined(DNT_ALEXEYAB)
    for (layer *l = net->layers; l < net->layers + net->n; l++)
        if (l->antialiasing) l->input_layer->stream = -1;
#endif
}
