/* A job that reads all its sources side by side, and always detects on the newest frame of each. */
#pragma once
#include "command/run.h"

dnt_status run_live(run *r);
