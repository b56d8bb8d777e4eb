/* Work that is shared among cores. */
#include "core/thread_pool.h"
#include "core/cores.h"
#include "support/test.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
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

static void restore_threads(void *unused) {
    dnt_set_threads(0);
}

typedef struct {
    atomic_int now, most, items;
} crowd;

/* It sleeps, so that threads overlap on any number of cores. */
static void be_counted(const void *context, dnt_worker *worker) {
    crowd *c = *(crowd *const *)context;
    for (size_t item; dnt_next_item(worker, &item); c->items++) {
        int now = ++c->now;
        for (int most = c->most; most < now && !atomic_compare_exchange_weak(&c->most, &most, now);)
            continue;
        usleep(300);
        c->now--;
    }
}

enum { JOBS = 10, ITEMS = 40 };

static void *run_counted_jobs(void *counts) {
    dnt_seat *seat = dnt_take_seat();
    for (int i = 0; i < JOBS; i++)
        dnt_run_job(seat, &(dnt_shared_job){be_counted, &counts, ITEMS, .most_threads = INT_MAX});
    dnt_leave_seat(seat);
    return NULL;
}

TEST(thread_pool_gives_one_caller_all_its_threads) {
    at_end(restore_threads, NULL);
    for (int threads = 5; threads > 0; threads -= 2) {
        crowd c = {0};
        dnt_resize_pool(threads);
        usleep(20000); /* for the last size's helpers to go */
        run_counted_jobs(&c);
        CHECK(c.items == JOBS * ITEMS && c.most == threads);
    }
}

/* A helper finishes its item before it makes way for a caller, and so may overlap it briefly. */
TEST(thread_pool_shares_its_threads_among_many_callers) {
    enum { THREADS = 3, CALLERS = 9 };
    crowd c = {0};
    pthread_t callers[CALLERS];
    at_end(restore_threads, NULL);
    dnt_resize_pool(THREADS);
    for (int i = 0; i < CALLERS; i++)
        CHECK(pthread_create(&callers[i], NULL, run_counted_jobs, &c) == 0);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    CHECK(c.items == CALLERS * JOBS * ITEMS);
    CHECK(c.most >= THREADS && c.most < 2 * THREADS);
}

TEST(thread_pool_is_as_large_as_asked_within_the_cores) {
    at_end(restore_threads, NULL);
    const int cores = dnt_count_cores();
    const struct {
        const char *setting;
        int asked, threads;
    } cases[] = {{"", 0, cores},     {"0", 0, cores},           {"1", 0, 1},      {"", 1, 1},
                 {"1", 9999, cores}, {"99999999999", 0, cores}, {"all", 0, cores}};
    for (int i = 0; i < COUNT(cases); i++) {
        set_variable("DARKNET_TURBO_THREADS", cases[i].setting);
        OK(dnt_set_threads(cases[i].asked));
        EXPECT(dnt_threads() == cases[i].threads, "case %d has %d", i, dnt_threads());
    }
    FAILS(dnt_read_thread_setting(&(int){0}), DNT_BAD_ARGUMENT, "THREADS=all is not a number");
    FAILS(dnt_set_threads(-1), DNT_BAD_ARGUMENT, "-1 is not");
}

static int cores_of_member(const char *membership) {
    return dnt_cores_in_quota(write_text("membership", membership), temporary("groups"));
}

TEST(thread_pool_keeps_to_a_containers_quota) {
    static const char *const folders[] = {"", "/pod", "/pod/app", "/free", "/cpu", "/cpu/old"};
    for (int i = 0; i < COUNT(folders); i++)
        CHECK(mkdir(temporary(format("groups%s", folders[i])), 0700) == 0);
    write_text("groups/pod/cpu.max", "250000 100000\n");
    write_text("groups/pod/app/cpu.max", "800000 100000\n");
    write_text("groups/free/cpu.max", "max 100000\n");
    write_text("groups/cpu/cpu.cfs_quota_us", "-1\n");
    write_text("groups/cpu/cpu.cfs_period_us", "100000\n");
    write_text("groups/cpu/old/cpu.cfs_quota_us", "50000\n");
    write_text("groups/cpu/old/cpu.cfs_period_us", "100000\n");
    CHECK(cores_of_member("0::/pod/app\n") == 3);
    CHECK(cores_of_member("0::/free\n") == INT_MAX);
    CHECK(cores_of_member("5:cpuset:/\n4:cpu,cpuacct:/old\n0::/\n") == 1);
    CHECK(cores_of_member("5:cpuset:/old\n4:cpu,cpuacct:/\n") == INT_MAX);
    CHECK(cores_of_member("nonsense") == INT_MAX);
    /* In a container the mount is the process's own group, whatever the host calls it. */
    write_text("groups/cpu.max", "400000 100000\n");
    CHECK(cores_of_member("0::/\n") == 4 && cores_of_member("0::/docker/1f3a\n") == 4);
}
