/* Bounds the memory of the pictures in flight, however many threads decode them. The oldest turn
 * never waits, so the run always moves and a picture above the limit still gets its turn. */
#pragma once
#include <pthread.h>
#include <stddef.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t limit, held;
    long long oldest_turn;
} budget;

#define BUDGET_OF(bytes)                                                                           \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, bytes, 0, 0 }

/* One frame's share. A zeroed one has no limit. */
typedef struct {
    budget *of;
    long long turn;
    size_t held;
} allowance;

/* Sets the share to `bytes`, and waits for room if that is more than it had. */
void hold_memory(allowance *share, size_t bytes);
void end_oldest_turn(budget *memory);
