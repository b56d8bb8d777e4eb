/* Host work that is bound by memory, of which one core gets only a small share. */
#pragma once
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Those that this process may use. */
int dnt_count_cores(void);

/* It gets none of the program's signals. */
bool dnt_start_thread(pthread_t *thread, void *(*body)(void *), void *argument);

/* Has `work` do items [0, count) in ranges of about `grain`, on up to 16 cores. Returns when all
 * are done. While the other cores serve another caller, this thread does it all. */
typedef void dnt_range_work(void *context, size_t first, size_t end);
void dnt_split_work(dnt_range_work *work, void *context, size_t count, size_t grain);

#ifdef __cplusplus
}
#endif
