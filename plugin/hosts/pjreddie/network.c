/* What only pjreddie's darknet has. */
#include "hosts/common/hooks.h"

DNT_STOCK(network_predict);
DNT_STOCK(get_network_boxes);
DNT_STOCK(free_network);
DNT_STOCK(load_weights_upto);

float *network_predict(network *net, float *input) {
    return dnt_predict(net, input) ? net->output : dnt_stock_network_predict(net, input);
}

detection *get_network_boxes(network *net, int w, int h, float thresh, float hier, int *map,
                             int relative, int *num) {
    detection *ours = dnt_find_boxes(net, w, h, thresh, relative, true, num);
    return ours ? ours : dnt_stock_get_network_boxes(net, w, h, thresh, hier, map, relative, num);
}

void free_network(network *net) {
    dnt_forget_network(net);
    dnt_stock_free_network(net);
}

void load_weights_upto(network *net, char *filename, int start, int cutoff) {
    dnt_stock_load_weights_upto(net, filename, start, cutoff);
    dnt_note_weights(net, start == 0 && cutoff >= net->n ? filename : NULL);
}

const char *dnt_host_activation(ACTIVATION activation) {
    static const char *const names[] = {
        [LOGISTIC] = "logistic", [RELU] = "relu",   [RELIE] = "relie", [LINEAR] = "linear",
        [RAMP] = "ramp",         [TANH] = "tanh",   [PLSE] = "plse",   [LEAKY] = "leaky",
        [ELU] = "elu",           [LOGGY] = "loggy", [STAIR] = "stair", [HARDTAN] = "hardtan",
        [LHTAN] = "lhtan",       [SELU] = "selu"};
    return activation <= SELU ? names[activation] : "";
}

void dnt_describe_dialect(const network *net, const layer *from, dnt_host_layer *to) {
    if (from->type == SHORTCUT) {
        to->sources = &from->index;
        to->source_count = 1;
        to->alpha = from->alpha;
        to->beta = from->beta;
    }
    if (from->type == REORG && !from->reverse && !from->flatten && !from->extra) {
        to->section = "reorg";
        to->stride_x = from->stride;
    }
}

bool dnt_describe_head_dialect(const layer *from, dnt_head *head) {
    return from->type == YOLO || from->type == REGION;
}

/* With a batch of 2, stock averages the first picture with the second's mirror image. */
bool dnt_boxes_need_stock(const layer *head) {
    return head->batch == 2;
}

void dnt_finish_detection(const layer *head, detection *found, float threshold) {
    if (head->type != REGION) return;
    found->classes = 0;
    if (!(found->objectness > threshold)) found->objectness = 0;
}
