/* A convolution in words. Tuning files store these names, so their form must stay. */
#pragma once
#include "core/task.h"

enum { DNT_TASK_NAME_ROOM = 640 };

/* All that a convolution's time depends on, so that networks with a like layer share its choice. */
void dnt_name_convolution(const dnt_task *task, char name[DNT_TASK_NAME_ROOM]);
