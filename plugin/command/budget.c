#include "command/budget.h"

void hold_memory(allowance *share, size_t bytes) {
    budget *memory = share->of;
    if (!memory || bytes == share->held) return;
    pthread_mutex_lock(&memory->lock);
    while (bytes > share->held && memory->held + bytes - share->held > memory->limit &&
           share->turn > memory->oldest_turn)
        pthread_cond_wait(&memory->changed, &memory->lock);
    if (bytes < share->held) pthread_cond_broadcast(&memory->changed);
    memory->held += bytes - share->held;
    share->held = bytes;
    pthread_mutex_unlock(&memory->lock);
}

void end_oldest_turn(budget *memory) {
    pthread_mutex_lock(&memory->lock);
    memory->oldest_turn++;
    pthread_cond_broadcast(&memory->changed);
    pthread_mutex_unlock(&memory->lock);
}
