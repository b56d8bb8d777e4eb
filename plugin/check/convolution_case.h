/* A convolution with all that is fused into it, made up from a few numbers and put to every kernel.
 */
#pragma once
#include "check/twins.h"

/* It is padded by half its size. With no outputs, there is none. */
typedef struct {
    int outputs, size, stride;
    dnt_activation activation;
    int groups; /* 0 counts as 1 */
} dnt_recipe;

typedef struct {
    dnt_size input;
    dnt_recipe main;
    bool is_first_layer; /* its input has 4 stored channels */
    bool has_shortcut;
    bool adds_own_input; /* as the shortcut */
    bool sums_in_place;  /* over the shortcut */
    bool only_follower_reads;
    bool converts, follower_converts; /* from fp16 to int8, or back */
    dnt_activation sum_activation;
    dnt_ending ending;
    dnt_window window; /* in place of the main recipe's, unless its size is 0 */
    dnt_recipe leads[DNT_MOST_LEADS], follower;
    int follower_channel, follower_inputs; /* 0 inputs are all the rest */
    /* Of one of the parts, as dnt_take_apart counts them. Beyond fp16, the flag must be raised. */
    float bias;
    int biased_part;
} dnt_convolution_case;

/* Returns how many kernels ran, which is 0 if the back end does not take the case as one step. */
int dnt_try_convolution(dnt_exam *exam, dnt_type type, const dnt_convolution_case *c,
                        float tolerance);
