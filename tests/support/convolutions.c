#include "support/convolutions.h"

dnt_activation any_activation(void) {
    return random_int(0, DNT_FIRST_UNFUSED - 1);
}

static convolution with_window(convolution c, dnt_window window) {
    c.window = window;
    c.main.size = window.size;
    return c;
}

convolution centred(convolution c, int size, int stride) {
    return with_window(c, (dnt_window){size, stride, stride, size / 2, 1});
}

convolution random_convolution(void) {
    convolution c = {
        .input = {random_int(1, 3), random_int(1, 23), random_int(1, 23),
                  PICK(1, 5, 8, 16, 24, 32, 45, 48, 64, 64, 96, 128, 160, 256)},
        {PICK(1, 8, 18, 32, 40, 64, 75, 128, 136, 255, 264), .activation = any_activation()}};
    int size = PICK(1, 1, 2, 3, 3, 3, 3, 5), stride = PICK(1, 1, 1, 2, 2, 3),
        dilation = size % 2 && size > 1 ? PICK(1, 1, 1, 2) : 1;
    int pad = dilation > 1 || size > dnt_min(c.input.h, c.input.w)
                  ? size / 2
                  : PICK(size / 2, size / 2, size / 2, 0, 2);
    int fusion = PICK(0, 0, 1, 1, 2);
    c.has_shortcut = fusion == 1;
    c.sums_in_place = c.has_shortcut && PICK(0, 1);
    if (c.has_shortcut)
        c.sum_activation = PICK(DNT_LINEAR, DNT_LINEAR, DNT_LEAKY, DNT_RELU, DNT_RELIE);
    if (fusion == 2) c.ending = DNT_THEN_UPSAMPLE;
    return with_window(
        c, (dnt_window){size, stride, PICK(stride, stride, 1), pad * dilation, dilation});
}

convolution pooled(convolution c, int size) {
    return centred((convolution){.input = {c.input.n, 2 * c.input.h, 2 * c.input.w, c.input.c},
                                 c.main,
                                 .ending = DNT_THEN_POOL,
                                 .is_first_layer = c.is_first_layer},
                   size, 1);
}

dnt_recipe recipe(int outputs, int size, int stride, dnt_activation usual) {
    return (dnt_recipe){
        outputs, size, stride,
        random_int(0, 5) ? usual : (dnt_activation)random_int(0, DNT_FIRST_UNFUSED - 1), 1};
}

dnt_activation usual_activation(void) {
    return PICK(DNT_LEAKY, DNT_LEAKY, DNT_MISH, random_int(0, DNT_FIRST_UNFUSED - 1));
}

static int any_side(int longest) {
    return PICK(1, 2, random_int(3, 9), random_int(3, longest), random_int(3, longest),
                random_int(3, longest), random_int(3, longest));
}

convolution on_any_input(int longest_side, int channels) {
    return (convolution){
        .input = {random_int(1, 3), any_side(longest_side), any_side(longest_side), channels}};
}

int count_leads(const convolution *c) {
    int count = 0;
    while (count < DNT_MOST_LEADS && c->leads[count].outputs)
        count++;
    return count;
}

void append(convolution *c, dnt_recipe next) {
    c->leads[count_leads(c)] = c->main;
    c->main = next;
}

void add_shortcut(convolution *c) {
    c->has_shortcut = true;
    c->sums_in_place = PICK(0, 1);
    c->sum_activation = PICK(DNT_LINEAR, DNT_LINEAR, DNT_LINEAR, DNT_LEAKY, DNT_RELU, DNT_RELIE);
}

convolution any_bottleneck(void) {
    dnt_activation usual = PICK(usual_activation(), DNT_LEAKY, DNT_RELU6);
    bool is_first = PICK(0, 0, 0, 0, 1), expands = PICK(0, 1, 1, 1);
    bool projects = PICK(0, 1, 1, 1, 1) || (!is_first && !expands);
    int wide = is_first ? PICK(8, 8, 16, 24, 32, random_int(2, 32))
                        : PICK(8, 24, 32, 48, 96, 120, 136, 224, random_int(2, 200));
    int narrow = PICK(4, 8, 8, 16, 24, 48, 96, random_int(1, 64)), stride = PICK(1, 1, 2);
    convolution c = on_any_input(is_first ? 90 : 45, is_first  ? PICK(3, 3, 1, 4)
                                                     : expands ? narrow
                                                               : wide);
    c.is_first_layer = is_first;
    if (is_first)
        append(&c,
               recipe(expands ? PICK(8, 8, 16, random_int(1, 32)) : wide, 3, PICK(1, 2, 2), usual));
    if (expands) append(&c, recipe(wide, 1, 1, usual));
    append(&c, recipe(wide, PICK(3, 3, 5), stride, usual));
    c.main.groups = wide;
    if (projects)
        append(&c, recipe(PICK(narrow, narrow, narrow, random_int(1, 128)), 1, 1, DNT_LINEAR));
    bool keeps_shape = !is_first && stride == 1 && c.main.outputs == c.input.c;
    if (keeps_shape ? PICK(0, 1, 1, 1) : PICK(0, 0, 0, 1)) add_shortcut(&c);
    c.adds_own_input = c.has_shortcut && keeps_shape && PICK(0, 1, 1);
    c.sums_in_place &= !c.adds_own_input;
    return c;
}

convolution any_grouped_convolution(bool is_depthwise) {
    convolution c = random_convolution();
    c.main.groups = is_depthwise ? c.input.c + 1 : PICK(2, 3, 8);
    c.input.c = c.main.groups * (is_depthwise ? 1 : random_int(1, 9));
    c.main.outputs = c.main.groups * (is_depthwise ? 1 : random_int(2, 9));
    return c;
}

convolution any_convolution_in_bands(void) {
    convolution c = centred(random_convolution(), PICK(1, 3, 3), PICK(1, 1, 2));
    c.main.groups = PICK(2, 4, 8, 16, 32, 32);
    c.input.c = PICK(128, 128, 192, 256, 256, 512);
    c.main.outputs = PICK(c.input.c, c.input.c, c.input.c, 128, 256);
    return c;
}
