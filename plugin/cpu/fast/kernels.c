/* The Makefile compiles this as it is, and on x86-64 twice more, with DNT_AVX2 and DNT_AVX512. */
#include "cpu/fast/kernels/epilogue.h"
#include "cpu/fast/kernels/input.h"
#include "cpu/fast/kernels/layers.h"
#include "cpu/fast/kernels/product.h"
#include "cpu/fast/kernels/winograd.h"

const dnt_cpu_kernels KERNEL_TABLE = {.name = INSTRUCTION_SET,
                                      .lanes = LANES,
                                      .panel = PANEL,
                                      .rows = ROWS,
                                      .multiply = multiply,
                                      .multiply_depthwise = multiply_depthwise,
                                      .finish = finish,
                                      .activate = activate,
                                      .transform_input = transform_input,
                                      .transform_filter = transform_filter,
                                      .transform_output = transform_output,
                                      .pool = pool,
                                      .copy = copy,
                                      .combine = combine,
                                      .convert_colours = convert_colours,
                                      .blend_row = blend_row};
