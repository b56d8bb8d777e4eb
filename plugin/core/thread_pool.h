/* The process's one thread pool. It has a size, dnt_threads(), and no more threads than that
 * compute at once: each caller takes a seat, and the pool's helpers fill the seats that are left.
 */
#pragma once
#include "darknet_turbo.h"

#include <pthread.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It gets none of the program's signals. */
bool dnt_start_thread(pthread_t *thread, void *(*body)(void *), void *argument);

/* Unlike dnt_set_threads, it may go beyond the cores. */
void dnt_resize_pool(int threads);

typedef struct dnt_seat dnt_seat;

/* Waits in line while other callers have all the seats. */
dnt_seat *dnt_take_seat(void);
void dnt_leave_seat(dnt_seat *seat);

/* One thread at one job. */
typedef struct {
    void *scratch; /* its own, page-aligned, and with anything in it */
    struct dnt_claims *claims;
    int share, shares_left;
    bool is_helper;
} dnt_worker;

typedef struct {
    /* Runs once on each thread that takes part, and does items until there is no next one. */
    void (*work)(const void *context, dnt_worker *worker);
    const void *context;
    size_t items, scratch_bytes;
    int most_threads;
    /* Otherwise each thread starts on a range of its own, and turns to the others' after that. */
    bool in_order;
} dnt_shared_job;

bool dnt_next_item(dnt_worker *worker, size_t *item);
/* Returns when all items are done. Fails, with none done, only for lack of scratch memory. */
dnt_status dnt_run_job(dnt_seat *seat, const dnt_shared_job *job);

/* For work that is bound by memory. Has `work` do items [0, count) in ranges of about `grain`, on
 * up to 16 cores. It never waits for a seat: without one, this thread does it all. */
typedef void dnt_range_work(void *context, size_t first, size_t end);
void dnt_split_work(dnt_range_work *work, void *context, size_t count, size_t grain);

#ifdef __cplusplus
}
#endif
