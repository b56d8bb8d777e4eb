/* Lets a job go on where a run of it ended. A picture is noted, with its boxes, once its own files
 * are whole. A later run takes those boxes in place of the network's, and so writes the same
 * results.
 */
#pragma once
#include "command/job_identity.h"
#include "command/job_record.h"

/* Once the destinations are planned, and before any is opened. With -resume, finished pictures get
 * their boxes. Without it nothing here fails, and a job may go without a record. */
dnt_status begin_recording(const destinations *to, run *r, job_record *record);
/* On any thread, for a frame whose own files are saved. */
void record_frame(job_record *record, const arguments *a, const frame *f);
void end_recording(job_record *record, bool has_succeeded);
