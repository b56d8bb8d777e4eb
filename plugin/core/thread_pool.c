/* A few lasting threads, since starting one takes as long as its share of a frame. The caller takes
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

static struct crew {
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
} crew;

int dnt_count_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

static void take_parts(void) {
    for (size_t left = crew.unclaimed; left > 0; left = crew.unclaimed) {
        if (!atomic_compare_exchange_weak(&crew.unclaimed, &left, left - 1)) continue;
        size_t part = crew.parts - left;
        crew.work(crew.context, crew.count * part / crew.parts,
                  crew.count * (part + 1) / crew.parts);
        crew.unfinished--;
    }
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *serve(void *unused) {
    while (!crew.stopping) {
        take_parts();
        double until = seconds_now() + LINGER_SECONDS;
        while (!crew.unclaimed && seconds_now() < until)
            sched_yield();
        if (crew.unclaimed) continue;
        crew.asleep++;
        sem_wait(&crew.alarm);
    }
    return NULL;
}

static void start_threads(void) {
    crew.started = true;
    sem_init(&crew.alarm, 0, 0);
    /* The program's signals are for its own threads. */
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    for (int spare = dnt_count_cores() / 2; spare > 0 && crew.running < MOST_THREADS; spare--)
        crew.running += pthread_create(&crew.threads[crew.running], NULL, serve, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

void dnt_split_work(dnt_range_work *work, void *context, size_t count, size_t grain) {
    if (count / grain < FEWEST_PARTS || atomic_exchange(&crew.taken, true)) {
        work(context, 0, count);
        return;
    }
    if (!crew.started) start_threads();
    crew.work = work;
    crew.context = context;
    crew.count = count;
    crew.unfinished = crew.parts = count / grain;
    crew.unclaimed = crew.parts; /* last, since it starts the work */
    for (int asleep = atomic_exchange(&crew.asleep, 0); asleep > 0; asleep--)
        sem_post(&crew.alarm);
    take_parts();
    while (crew.unfinished)
        sched_yield();
    crew.taken = false;
}

static void forget_threads(void) {
    crew = (struct crew){0};
}

__attribute__((constructor)) static void start_afresh_after_a_fork(void) {
    pthread_atfork(NULL, NULL, forget_threads);
}

/* Or dlclose would take their code from under them. */
__attribute__((destructor)) static void stop_threads(void) {
    crew.stopping = true;
    int running = crew.running;
    for (int i = 0; i < running; i++)
        sem_post(&crew.alarm);
    for (int i = 0; i < running; i++)
        pthread_join(crew.threads[i], NULL);
}
