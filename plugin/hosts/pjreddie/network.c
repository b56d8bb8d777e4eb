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

dnt_activation dnt_host_activation(ACTIVATION activation) {
    static const dnt_activation ours[] = {
        [LOGISTIC] = DNT_LOGISTIC, [RELU] = DNT_RELU,   [RELIE] = DNT_RELIE,
        [LINEAR] = DNT_LINEAR,     [RAMP] = DNT_RAMP,   [TANH] = DNT_TANH,
        [PLSE] = DNT_PLSE,         [LEAKY] = DNT_LEAKY, [ELU] = DNT_ELU,
        [LOGGY] = DNT_LOGGY,       [STAIR] = DNT_STAIR, [HARDTAN] = DNT_HARDTAN,
        [LHTAN] = DNT_LHTAN,       [SELU] = DNT_SELU};
    return activation <= SELU ? ours[activation] : DNT_ACTIVATIONS;
}

dnt_status dnt_describe_dialect(const network *net, const layer *from, dnt_layer *to) {
    if (from->type == SHORTCUT) {
        to->kind = DNT_LAYER_SHORTCUT;
        to->sources[to->source_count++] = from->index;
        to->alpha = from->alpha;
        to->beta = from->beta;
    }
    if (from->type == REORG && !from->reverse && !from->flatten && !from->extra) {
        to->kind = DNT_LAYER_REORG;
        to->stride_x = from->stride;
    }
    return DNT_OK;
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
