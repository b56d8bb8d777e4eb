/* A queue's bound, and its results until they are received. For any number of threads. */
#pragma once
#include "darknet_turbo_queue.h"
#include "engine/findings.h"

#include <pthread.h>
#include <stdbool.h>

/* One frame from submission to its receiver, who sees only the start. */
typedef struct dnt_job {
    dnt_result result;
    dnt_findings findings;
    char *error;
    int parts_out; /* its slots that are waiting or running */
    struct dnt_job *next;
} dnt_job;

/* Oldest first. */
typedef struct {
    dnt_job *first, *last;
} dnt_jobs;

void dnt_append_job(dnt_jobs *jobs, dnt_job *job);
/* The oldest with this tag or with DNT_ANY_TAG, or null. */
dnt_job *dnt_remove_job(dnt_jobs *jobs, long long tag);

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_room;
    int room;
    dnt_jobs finished;
    struct dnt_receiver *receivers;
} dnt_mailbox;

void dnt_mailbox_open(dnt_mailbox *mailbox, int capacity);
void dnt_mailbox_close(dnt_mailbox *mailbox);

/* Each place that is reserved is freed by receiving its result, or by cancelling. */
dnt_status dnt_mailbox_reserve(dnt_mailbox *mailbox, int milliseconds);
void dnt_mailbox_cancel(dnt_mailbox *mailbox);
void dnt_mailbox_post(dnt_mailbox *mailbox, dnt_job *job);
dnt_status dnt_mailbox_receive(dnt_mailbox *mailbox, long long tag, int milliseconds,
                               dnt_result **result);
