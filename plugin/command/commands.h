/* The actions. Each leaves the reason for a failure in last_failure(). */
#pragma once
#include "command/arguments.h"

dnt_status detect(const arguments *a);
dnt_status mean_average_precision(const arguments *a);
dnt_status info(const arguments *a);
dnt_status tune(const arguments *a);
dnt_status calibrate(const arguments *a);
dnt_status check(const arguments *a);
