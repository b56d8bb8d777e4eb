/* A job that does every frame, and writes the results in the order of the inputs. */
#pragma once
#include "command/run.h"

dnt_status run_in_order(run *r);
