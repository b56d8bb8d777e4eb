/* Work that is shared among cores. */
#include "core/thread_pool.h"
#include "support/test.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static void visit(void *context, size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        ((int *)context)[i]++;
}

/* Sets its argument if each item of each job was done once. */
static void *run_jobs(void *right) {
    enum { MOST_ITEMS = 20000 };
    for (size_t job = 0; job < 300; job++) {
        int visits[MOST_ITEMS] = {0};
        size_t count = job * 7919 % MOST_ITEMS;
        dnt_split_work(visit, visits, count, 1 + job * 31 % 2000);
        for (size_t i = 0; i < MOST_ITEMS; i++)
            if (visits[i] != (i < count)) return NULL;
        /* Some jobs are to find the threads asleep. */
        if (job % 10 == 0) usleep(500);
    }
    *(bool *)right = true;
    return NULL;
}

TEST(thread_pool_do_each_item_once_for_several_callers) {
    pthread_t callers[3];
    bool right[COUNT(callers)] = {false};
    for (int i = 0; i < COUNT(callers); i++)
        CHECK(pthread_create(&callers[i], NULL, run_jobs, &right[i]) == 0);
    for (int i = 0; i < COUNT(callers); i++)
        pthread_join(callers[i], NULL);
    for (int i = 0; i < COUNT(callers); i++)
        CHECK(right[i]);
}

TEST(forked_child_shares_out_work_afresh) {
    bool in_parent = false, in_child = false;
    run_jobs(&in_parent);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        run_jobs(&in_child);
        _exit(in_child ? 0 : 1);
    }
    int status;
    CHECK(in_parent && waitpid(child, &status, 0) == child && status == 0);
}
