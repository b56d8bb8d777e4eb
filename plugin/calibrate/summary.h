/* dnt_calibrate's report. */
#pragma once
#include "calibrate/choice.h"

#include <stdio.h>

void dnt_print_int8_choice(FILE *out, const dnt_int8_choice *choice, const dnt_verdict *held_out,
                           int held_out_pictures);
