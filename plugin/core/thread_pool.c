/* The caller takes items too, so a helper that is late, asleep or missing costs only speed. */
#include "core/thread_pool.h"

#include "core/cores.h"
#include "core/math/common.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 256, MOST_SHARES = 64, CACHE_LINE = 64, POLLS_BETWEEN_YIELDS = 64 };
/* A frame's jobs follow each other within this, and a sleeping core is slow to wake. */
static const double LINGER_SECONDS = 1e-4;

/* Mapped, so that a helper needs no arena of malloc's. */
typedef struct {
    void *start;
    size_t bytes;
} scratch;

typedef struct dnt_claims {
    const dnt_shared_job *job;
    int share_count;
    struct {
        _Alignas(CACHE_LINE) atomic_size_t next;
        size_t end;
    } shares[MOST_SHARES];
} claims;

struct dnt_seat {
    _Alignas(CACHE_LINE)
        atomic_int vacancies; /* helpers that may be at its job; 0 once all is claimed */
    atomic_int visitors;      /* the job lasts until they have left */
    atomic_bool is_running;
    claims *claims;
    bool is_taken;
    scratch scratch;
};

typedef struct {
    pthread_t thread;
    scratch scratch;
} helper;

static struct {
    pthread_mutex_t lock; /* for the line, the seats' owners, and starting helpers */
    pthread_cond_t line_moves;
    unsigned tickets, now_serving;
    atomic_int size, seated, seats_used, started;
    atomic_bool cannot_start, stopping;
    atomic_int busy;   /* seated callers, and helpers that are awake */
    atomic_uint calls; /* a futex, which wakes many helpers in one system call */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .line_moves = PTHREAD_COND_INITIALIZER};
static dnt_seat seats[MOST_THREADS];
static helper helpers[MOST_THREADS - 1];

bool dnt_start_thread(pthread_t *thread, void *(*body)(void *), void *argument) {
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    bool started = pthread_create(thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return started;
}

/* ---- The size ---- */

static atomic_int threads_asked_for; /* by a call; it outlasts a fork */

static int usable_threads(void) {
    int wanted = threads_asked_for, cores = dnt_min(dnt_count_cores(), MOST_THREADS);
    if (!wanted) dnt_read_thread_setting(&wanted);
    return wanted ? dnt_min(wanted, cores) : cores;
}

int dnt_threads(void) {
    int unset = 0;
    if (!pool.size) atomic_compare_exchange_strong(&pool.size, &unset, usable_threads());
    return pool.size;
}

void dnt_resize_pool(int threads) {
    pthread_mutex_lock(&pool.lock);
    pool.size = threads;
    pthread_cond_broadcast(&pool.line_moves);
    pthread_mutex_unlock(&pool.lock);
}

dnt_status dnt_set_threads(int threads) {
    if (threads < 0)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "%d is not a number of threads, or 0 for all", threads);
    threads_asked_for = threads;
    dnt_resize_pool(usable_threads());
    return DNT_OK;
}

/* ---- Seats ---- */

static dnt_seat *sit_down(void) {
    dnt_seat *seat = seats;
    while (seat->is_taken)
        seat++;
    seat->is_taken = true;
    pool.seats_used = dnt_max(pool.seats_used, (int)(seat - seats) + 1);
    pool.seated++;
    pool.busy++;
    return seat;
}

dnt_seat *dnt_take_seat(void) {
    pthread_mutex_lock(&pool.lock);
    for (unsigned ticket = pool.tickets++;
         ticket != pool.now_serving || pool.seated >= dnt_threads();)
        pthread_cond_wait(&pool.line_moves, &pool.lock);
    pool.now_serving++;
    dnt_seat *seat = sit_down();
    pthread_cond_broadcast(&pool.line_moves);
    pthread_mutex_unlock(&pool.lock);
    return seat;
}

static dnt_seat *take_seat_if_free(void) {
    pthread_mutex_lock(&pool.lock);
    bool is_free = pool.tickets == pool.now_serving && pool.seated < dnt_threads();
    dnt_seat *seat = is_free ? sit_down() : NULL;
    pthread_mutex_unlock(&pool.lock);
    return seat;
}

void dnt_leave_seat(dnt_seat *seat) {
    pthread_mutex_lock(&pool.lock);
    seat->is_taken = false;
    pool.seated--;
    pool.busy--;
    pthread_cond_broadcast(&pool.line_moves);
    pthread_mutex_unlock(&pool.lock);
}

/* ---- Jobs ---- */

static void unmap(scratch *memory) {
    if (memory->start) munmap(memory->start, memory->bytes);
    *memory = (scratch){0};
}

static bool has_room(scratch *memory, size_t bytes) {
    if (bytes <= memory->bytes) return true;
    unmap(memory);
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start != MAP_FAILED) *memory = (scratch){start, bytes};
    return memory->start != NULL;
}

bool dnt_next_item(dnt_worker *worker, size_t *item) {
    if (worker->is_helper && pool.busy > pool.size) return false;
    claims *all = worker->claims;
    for (; worker->shares_left > 0; worker->shares_left--) {
        __auto_type share = &all->shares[worker->share];
        /* Reading first spares a finished share's cache line the write. */
        *item = share->next < share->end ? atomic_fetch_add(&share->next, 1) : share->end;
        if (*item < share->end) return true;
        worker->share = (worker->share + 1) % all->share_count;
    }
    return false;
}

static void work_at(dnt_seat *seat, void *memory, int rank) {
    claims *all = seat->claims;
    dnt_worker worker = {memory, all, rank % all->share_count, all->share_count, rank > 0};
    all->job->work(all->job->context, &worker);
    if (worker.shares_left == 0) seat->vacancies = 0;
}

static void visit(dnt_seat *seat, helper *self) {
    if (seat->visitors >= seat->vacancies) return;
    int earlier_visitors = seat->visitors++;
    if (earlier_visitors < seat->vacancies &&
        has_room(&self->scratch, seat->claims->job->scratch_bytes))
        work_at(seat, self->scratch.start, (int)(self - helpers) + 1);
    seat->visitors--;
}

/* Most waits are far shorter than a system call. A long one must not keep a core from others. */
static void relax(unsigned polls) {
    if (polls % POLLS_BETWEEN_YIELDS == 0) sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool wake_up(void) {
    for (int busy = pool.busy; busy < pool.size;)
        if (atomic_compare_exchange_weak(&pool.busy, &busy, busy + 1)) return true;
    return false;
}

/* As many helpers make way as callers have come, and no more. */
static bool make_way(void) {
    int busy = pool.busy;
    return busy > pool.size && atomic_compare_exchange_strong(&pool.busy, &busy, busy - 1);
}

static void help_while_needed(helper *self) {
    double until = seconds_now() + LINGER_SECONDS;
    bool saw_job = false;
    for (unsigned polls = 1; !make_way(); relax(polls++)) {
        for (dnt_seat *seat = seats; seat < seats + pool.seats_used; seat++) {
            saw_job |= seat->is_running;
            visit(seat, self);
        }
        if (polls % POLLS_BETWEEN_YIELDS) continue;
        if (saw_job) until = seconds_now() + LINGER_SECONDS;
        saw_job = false;
        if (seconds_now() < until && !pool.stopping) continue;
        pool.busy--;
        return;
    }
}

static void *serve(void *self) {
    for (unsigned calls = pool.calls; !pool.stopping; calls = pool.calls) {
        if (wake_up()) help_while_needed(self);
        syscall(SYS_futex, &pool.calls, FUTEX_WAIT_PRIVATE, calls, NULL);
    }
    return NULL;
}

static void wake_helpers(int count) {
    pool.calls++;
    syscall(SYS_futex, &pool.calls, FUTEX_WAKE_PRIVATE, count);
}

static void start_helpers(int count) {
    pthread_mutex_lock(&pool.lock);
    while (pool.started < count && !pool.cannot_start) {
        helper *next = &helpers[pool.started];
        pool.cannot_start = !dnt_start_thread(&next->thread, serve, next);
        pool.started += !pool.cannot_start;
    }
    pthread_mutex_unlock(&pool.lock);
}

static void call_helpers(int wanted) {
    int seated = pool.seated, awake = pool.busy - seated;
    int missing = dnt_min(wanted * seated, pool.size - seated) - awake;
    if (missing <= 0) return;
    wake_helpers(missing);
    if (pool.started < awake + missing) start_helpers(dnt_min(awake + missing, MOST_THREADS - 1));
}

dnt_status dnt_run_job(dnt_seat *seat, const dnt_shared_job *job) {
    if (!has_room(&seat->scratch, job->scratch_bytes)) return DNT_OUT_OF_MEMORY;
    int threads = dnt_max(dnt_min(job->most_threads, pool.size - pool.seated + 1), 1);
    if ((size_t)threads > job->items) threads = dnt_max((int)job->items, 1);
    claims all;
    all.job = job;
    all.share_count = job->in_order ? 1 : dnt_min(threads, MOST_SHARES);
    for (int i = 0; i < all.share_count; i++) {
        atomic_init(&all.shares[i].next, job->items * i / all.share_count);
        all.shares[i].end = job->items * (i + 1) / all.share_count;
    }
    seat->claims = &all;
    seat->is_running = true;
    seat->vacancies = threads - 1; /* last, since it starts the work */
    call_helpers(threads - 1);
    work_at(seat, seat->scratch.start, 0);
    for (unsigned polls = 1; seat->visitors > 0; polls++)
        relax(polls);
    seat->is_running = false;
    seat->claims = NULL;
    return DNT_OK;
}

typedef struct {
    dnt_range_work *work;
    void *context;
    size_t count, parts;
} ranges;

static void do_ranges(const void *context, dnt_worker *worker) {
    const ranges *r = context;
    for (size_t part; dnt_next_item(worker, &part);)
        r->work(r->context, r->count * part / r->parts, r->count * (part + 1) / r->parts);
}

void dnt_split_work(dnt_range_work *work, void *context, size_t count, size_t grain) {
    enum { MOST_HELPERS = 15, FEWEST_PARTS = 4 };
    ranges r = {work, context, count, count / grain};
    dnt_seat *seat = r.parts < FEWEST_PARTS ? NULL : take_seat_if_free();
    if (!seat) {
        work(context, 0, count);
        return;
    }
    /* A large machine keeps a core or two free for the program's other threads. */
    int threads = 1 + dnt_min(pool.size * 7 / 8, MOST_HELPERS);
    dnt_run_job(seat, &(dnt_shared_job){do_ranges, &r, r.parts, 0, threads, .in_order = true});
    dnt_leave_seat(seat);
}

/* ---- The pool's life ---- */

/* Another thread may have been changing its scratch memory, so the child leaves all that alone. */
static void forget_threads(void) {
    for (int i = 0; i < pool.seats_used; i++)
        seats[i] = (dnt_seat){0};
    for (int i = 0; i < pool.started; i++)
        helpers[i] = (helper){0};
    pool = (__typeof__(pool)){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .line_moves = PTHREAD_COND_INITIALIZER};
}

__attribute__((constructor)) static void start_afresh_after_a_fork(void) {
    pthread_atfork(NULL, NULL, forget_threads);
}

/* Or dlclose would take their code from under them. Other threads may be detecting at exit. */
__attribute__((destructor)) static void stop_threads(void) {
    pthread_mutex_lock(&pool.lock);
    pool.stopping = pool.cannot_start = true;
    for (int i = 0; i < pool.seats_used; i++)
        if (!seats[i].is_taken) unmap(&seats[i].scratch);
    pthread_mutex_unlock(&pool.lock);
    wake_helpers(INT_MAX);
    for (int i = 0; i < pool.started; i++) {
        pthread_join(helpers[i].thread, NULL);
        unmap(&helpers[i].scratch);
    }
}
