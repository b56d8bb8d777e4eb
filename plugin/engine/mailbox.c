#include "engine/mailbox.h"

#include <stdlib.h>
#include <time.h>

/* Each waits by itself, so that a result wakes only the thread that takes it. */
typedef struct dnt_receiver {
    long long tag;
    dnt_job *job;
    pthread_cond_t served;
    struct dnt_receiver *next;
} receiver;

void dnt_append_job(dnt_jobs *jobs, dnt_job *job) {
    job->next = NULL;
    *(jobs->first ? &jobs->last->next : &jobs->first) = job;
    jobs->last = job;
}

dnt_job *dnt_remove_job(dnt_jobs *jobs, long long tag) {
    dnt_job *before = NULL, *job = jobs->first;
    for (; job && tag != DNT_ANY_TAG && job->result.tag != tag; job = job->next)
        before = job;
    if (!job) return NULL;
    *(before ? &before->next : &jobs->first) = job->next;
    if (job == jobs->last) jobs->last = before;
    return job;
}

void dnt_result_free(dnt_result *result) {
    dnt_job *job = (dnt_job *)result;
    if (!job) return;
    free(job->findings.boxes);
    free(job->error);
    free(job);
}

static void open_condition(pthread_cond_t *condition) {
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &steady);
    pthread_condattr_destroy(&steady);
}

void dnt_mailbox_open(dnt_mailbox *mailbox, int capacity) {
    *mailbox = (dnt_mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .room = capacity};
    open_condition(&mailbox->has_room);
}

void dnt_mailbox_close(dnt_mailbox *mailbox) {
    for (dnt_job *job; (job = dnt_remove_job(&mailbox->finished, DNT_ANY_TAG));)
        dnt_result_free(&job->result);
    pthread_cond_destroy(&mailbox->has_room);
    pthread_mutex_destroy(&mailbox->lock);
}

typedef struct {
    int milliseconds;
    struct timespec end;
} deadline;

static deadline deadline_in(int milliseconds) {
    enum { SECOND = 1000000000, MILLISECOND = SECOND / 1000 };
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long nanoseconds = now.tv_nsec + (long long)milliseconds * MILLISECOND;
    return (deadline){milliseconds, {now.tv_sec + nanoseconds / SECOND, nanoseconds % SECOND}};
}

/* False once the time is up. */
static bool wait_on(pthread_cond_t *condition, dnt_mailbox *mailbox, deadline limit) {
    if (limit.milliseconds < 0) return pthread_cond_wait(condition, &mailbox->lock) == 0;
    return limit.milliseconds && pthread_cond_timedwait(condition, &mailbox->lock, &limit.end) == 0;
}

dnt_status dnt_mailbox_reserve(dnt_mailbox *mailbox, int milliseconds) {
    deadline limit = deadline_in(milliseconds);
    pthread_mutex_lock(&mailbox->lock);
    while (mailbox->room == 0 && wait_on(&mailbox->has_room, mailbox, limit)) {
    }
    bool reserved = mailbox->room > 0;
    mailbox->room -= reserved;
    pthread_mutex_unlock(&mailbox->lock);
    return reserved ? DNT_OK
                    : DNT_FAIL(DNT_BUSY, "the queue is full; receiving a result makes room");
}

static void free_place(dnt_mailbox *mailbox) {
    mailbox->room++;
    pthread_cond_signal(&mailbox->has_room);
}

void dnt_mailbox_cancel(dnt_mailbox *mailbox) {
    pthread_mutex_lock(&mailbox->lock);
    free_place(mailbox);
    pthread_mutex_unlock(&mailbox->lock);
}

static receiver *receiver_of(const dnt_mailbox *mailbox, long long tag) {
    receiver *found = mailbox->receivers;
    while (found && (found->job || found->tag != tag))
        found = found->next;
    return found;
}

void dnt_mailbox_post(dnt_mailbox *mailbox, dnt_job *job) {
    pthread_mutex_lock(&mailbox->lock);
    receiver *waiting = receiver_of(mailbox, job->result.tag);
    if (!waiting) waiting = receiver_of(mailbox, DNT_ANY_TAG);
    if (waiting) {
        waiting->job = job;
        pthread_cond_signal(&waiting->served);
    } else {
        dnt_append_job(&mailbox->finished, job);
    }
    pthread_mutex_unlock(&mailbox->lock);
}

static dnt_job *wait_for_job(dnt_mailbox *mailbox, long long tag, deadline limit) {
    receiver self = {.tag = tag}, **link = &mailbox->receivers;
    open_condition(&self.served);
    while (*link)
        link = &(*link)->next;
    *link = &self;
    while (!self.job && wait_on(&self.served, mailbox, limit)) {
    }
    for (link = &mailbox->receivers; *link != &self;)
        link = &(*link)->next;
    *link = self.next;
    pthread_cond_destroy(&self.served);
    return self.job;
}

dnt_status dnt_mailbox_receive(dnt_mailbox *mailbox, long long tag, int milliseconds,
                               dnt_result **result) {
    deadline limit = deadline_in(milliseconds);
    pthread_mutex_lock(&mailbox->lock);
    dnt_job *job = dnt_remove_job(&mailbox->finished, tag);
    if (!job) job = wait_for_job(mailbox, tag, limit);
    if (job) free_place(mailbox);
    pthread_mutex_unlock(&mailbox->lock);
    *result = job ? &job->result : NULL;
    return job ? DNT_OK : DNT_FAIL(DNT_BUSY, "no result was ready in time");
}
