/* Random cases of convolutions, for the tests of each back end. */
#pragma once
#include "support/exams.h"

typedef dnt_convolution_case convolution;

dnt_activation any_activation(void);
convolution centred(convolution c, int size, int stride);
convolution random_convolution(void);
convolution pooled(convolution c, int size);
/* As in a network, most convolutions of a case have its `usual` activation. */
dnt_recipe recipe(int outputs, int size, int stride, dnt_activation usual);
dnt_activation usual_activation(void);
convolution on_any_input(int longest_side, int channels);
int count_leads(const convolution *c);
/* The main convolution so far becomes a lead. */
void append(convolution *c, dnt_recipe next);
void add_shortcut(convolution *c);
convolution any_bottleneck(void);
convolution any_grouped_convolution(bool is_depthwise);
/* As in a ResNeXt: each band of outputs reads a band of the inputs alone. */
convolution any_convolution_in_bands(void);
