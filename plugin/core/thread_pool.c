/* A thread pool, since starting a thread takes as long as its share of a frame. The caller takes
 * parts too, so a thread that is late, asleep or missing costs only speed. */
#include "core/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 15, FEWEST_PARTS = 4 };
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
    atomic_uint calls; /* a futex, which wakes all the threads in one system call */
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
    for (unsigned calls = pool.calls; !pool.stopping; calls = pool.calls) {
        take_parts();
        for (double until = 0; pool.calls == calls; sched_yield()) {
            if (until == 0 || pool.unfinished) until = seconds_now() + LINGER_SECONDS;
            if (seconds_now() < until) continue;
            pool.asleep++;
            syscall(SYS_futex, &pool.calls, FUTEX_WAIT_PRIVATE, calls, NULL);
            pool.asleep--;
            break;
        }
    }
    return NULL;
}

static void call_threads(void) {
    pool.calls++;
    if (pool.asleep) syscall(SYS_futex, &pool.calls, FUTEX_WAKE_PRIVATE, MOST_THREADS);
}

static void start_threads(void) {
    pool.started = true;
    /* A large machine keeps a core or two free for the program's other threads. */
    for (int spare = dnt_count_cores() * 7 / 8; spare > 0 && pool.running < MOST_THREADS; spare--)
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
    call_threads();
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
    call_threads();
    for (int i = 0; i < pool.running; i++)
        pthread_join(pool.threads[i], NULL);
}
