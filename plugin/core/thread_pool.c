/* A thread pool, since starting a thread takes as long as its share of a frame. The caller takes
 * parts too, so a thread that is late, asleep or missing costs only speed. */
#include "core/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

enum { MOST_THREADS = 7, FEWEST_PARTS = 4 };
/* A frame's jobs follow each other within this, and a sleeping core is slow to wake. */
static const double LINGER_SECONDS = 1e-4;

static struct thread_pool {
    atomic_bool taken, stopping;
    /* These are the taker's to write. */
    bool started;
    pthread_t threads[MOST_THREADS];
    dnt_range_work *work;
    void *context;
    size_t count, parts;

    atomic_size_t unclaimed, unfinished;
    atomic_int running, asleep;
    sem_t alarm;
} pool;

int dnt_count_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

bool dnt_start_thread(pthread_t *thread, void *(*body)(void *), void *argument) {
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    bool started = pthread_create(thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return started;
}

static void take_parts(void) {
    for (size_t left = pool.unclaimed; left > 0; left = pool.unclaimed) {
        if (!atomic_compare_exchange_weak(&pool.unclaimed, &left, left - 1)) continue;
        size_t part = pool.parts - left;
        pool.work(pool.context, pool.count * part / pool.parts,
                  pool.count * (part + 1) / pool.parts);
        pool.unfinished--;
    }
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *serve(void *unused) {
    while (!pool.stopping) {
        take_parts();
        double until = seconds_now() + LINGER_SECONDS;
        while (!pool.unclaimed && seconds_now() < until)
            sched_yield();
        if (pool.unclaimed) continue;
        pool.asleep++;
        sem_wait(&pool.alarm);
    }
    return NULL;
}

static void start_threads(void) {
    pool.started = true;
    sem_init(&pool.alarm, 0, 0);
    for (int spare = dnt_count_cores() / 2; spare > 0 && pool.running < MOST_THREADS; spare--)
        pool.running += dnt_start_thread(&pool.threads[pool.running], serve, NULL);
}

void dnt_split_work(dnt_range_work *work, void *context, size_t count, size_t grain) {
    if (count / grain < FEWEST_PARTS || atomic_exchange(&pool.taken, true)) {
        work(context, 0, count);
        return;
    }
    if (!pool.started) start_threads();
    pool.work = work;
    pool.context = context;
    pool.count = count;
    pool.unfinished = pool.parts = count / grain;
    pool.unclaimed = pool.parts; /* last, since it starts the work */
    for (int asleep = atomic_exchange(&pool.asleep, 0); asleep > 0; asleep--)
        sem_post(&pool.alarm);
    take_parts();
    while (pool.unfinished)
        sched_yield();
    pool.taken = false;
}

static void forget_threads(void) {
    pool = (struct thread_pool){0};
}

__attribute__((constructor)) static void start_afresh_after_a_fork(void) {
    pthread_atfork(NULL, NULL, forget_threads);
}

/* Or dlclose would take their code from under them. */
__attribute__((destructor)) static void stop_threads(void) {
    pool.stopping = true;
    int running = pool.running;
    for (int i = 0; i < running; i++)
        sem_post(&pool.alarm);
    for (int i = 0; i < running; i++)
        pthread_join(pool.threads[i], NULL);
}
