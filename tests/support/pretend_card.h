/* A back end that behaves as a card does, on the CPU: it has fp16, writes padding channels, lists
 * many kernels for a convolution, and takes time by a clock of its own. */
#pragma once
#include "support/test.h"

typedef struct {
    const char *identity;
    bool lacks_fp16;
    bool joins_convolutions; /* it takes leads and followers */
    int kernels;             /* for each convolution; the estimates make number 0 the default */
    int wrong_kernel;        /* its last result is a little off; 0 for none */
    /* Executables then take their time but compute nothing, and neither do single tasks. */
    bool only_keeps_time;
    bool skips_launches; /* the same, for executables alone */
    /* Microseconds. A chain of one task is not a network. */
    double (*cost)(const dnt_task *task, int kernel, bool in_network);
    double noise; /* a launch takes up to this share longer */
    double clock;
} pretence;

/* pretend_card resets it, and tests then change it. */
extern pretence pretend;
const dnt_backend *pretend_card(void);
double pretended_time(void);

int kernel_number(dnt_kernel kernel);
/* Of the first convolution of an executable that this card has built. */
int first_kernel_of(const dnt_executable *executable);
