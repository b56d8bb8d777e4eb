/* Programs of small cfgs, for testing one pass at a time. */
#pragma once
#include "passes/passes.h"
#include "support/test.h"

#define CONV(filters) "[convolutional]\nsize=3\npad=1\nactivation=leaky\nfilters=" #filters "\n"
#define POINT(filters) "[convolutional]\nactivation=leaky\nfilters=" #filters "\n"
#define DEPTHWISE(filters) CONV(filters) "groups=" #filters "\n"
#define ROUTE(...) "[route]\nlayers=" #__VA_ARGS__ "\n"
#define HEAD CONV(6) "[yolo]\nanchors=1,1\nclasses=1\n"

/* These layers on an 8x8 input, after dnt_lower alone. Its back end joins no convolutions. */
dnt_program *lowered(const char *layers);
int leads_of(const dnt_op *op);
bool joins_no_convolutions(const dnt_task *fused);
/* A word for each step: a letter for its op and, for a convolution, one for each thing that is
 * fused into it. A follower is F if it alone reads the output, or else f. */
void check_steps(const dnt_program *program, const char *expected);
