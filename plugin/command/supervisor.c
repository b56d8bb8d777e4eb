#include "command/supervisor.h"

#include "command/progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

static atomic_int interruptions;

static void note_signal(int number) {
    interruptions += number != SIGUSR1;
}

void catch_interruptions(void) {
    const int signals[] = {SIGINT, SIGTERM, SIGUSR1};
    for (int i = 0; i < 3; i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
}

void interrupt_thread(pthread_t thread) {
    pthread_kill(thread, SIGUSR1);
}

void start_job_state(job_state *state, long long total, bool is_live) {
    *state = (job_state){total, is_live, .writing = PTHREAD_MUTEX_INITIALIZER};
}

void fail_job(job_state *state, dnt_status status) {
    dnt_status none = DNT_OK;
    if (status && atomic_compare_exchange_strong(&state->failure, &none, status))
        state->reason = strdup(last_failure());
}

bool has_failed(job_state *state) {
    if (interruptions > state->is_live && !state->failure)
        fail_job(state, FAIL(DNT_BUSY, "interrupted"));
    return state->failure;
}

bool is_ending(job_state *state) {
    return has_failed(state) || interruptions;
}

dnt_status outcome_of(job_state *state) {
    if (has_failed(state)) set_failure("%s", state->reason ? state->reason : "out of host memory");
    return state->failure;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool add_to_crew(crew *to, void *(*body)(void *), void *argument, job_state *state) {
    bool started = pthread_create(&to->threads[to->count], NULL, body, argument) == 0;
    if (!started) fail_job(state, FAIL(DNT_NO_MEMORY, "could not start a thread"));
    to->count += started;
    return started;
}

static bool ends_within_a_tick(pthread_t thread) {
    enum { SECOND = 1000000000, TICK = SECOND / 5 };
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until = (struct timespec){until.tv_sec + (until.tv_nsec + TICK) / SECOND,
                              (until.tv_nsec + TICK) % SECOND};
    return pthread_timedjoin_np(thread, NULL, &until) == 0;
}

void supervise(job_state *state, crew *workers, void (*watch)(void *context), void *context) {
    for (double start = seconds_now(); workers->count > 0;) {
        if (ends_within_a_tick(workers->threads[workers->count - 1])) {
            workers->count--;
            continue;
        }
        if (watch) watch(context);
        if (has_failed(state)) {
            for (int i = 0; i < workers->count; i++)
                interrupt_thread(workers->threads[i]);
        } else if (pthread_mutex_trylock(&state->writing) == 0) {
            show_progress(state->emitted + state->skipped, state->total, seconds_now() - start);
            pthread_mutex_unlock(&state->writing);
        }
    }
    clear_progress();
}
