/* Kernels are screened one at a time, which is quick, but flatters those that gain from finding
 * their weights in the cache. So the whole network then tries each finalist as far as time allows,
 * and in the end has to beat the untuned network. */
#include "tune/search.h"

#include "tune/groups.h"
#include "tune/race.h"

#include <stdlib.h>

enum {
    /* A search may take this long, and so many runs of the network. More gains next to nothing. */
    BASE_TIME = 1200000,
    RUNS_A_SEARCH = 150,
    WARMING_TIME = 50000, /* for an idle card to raise its clock */
    SHORTEST_TURN = 400,  /* of a race */
    MOST_LAUNCHES = 16,
    TRIAL_ROUNDS = 10,
    VERDICT_ROUNDS = 22
};

static const double VERDICT_SHARE = 0.25;  /* of the search's time, at most */
static const double SCREENING_SHARE = 0.5; /* of the rest */
/* Ratios of times. */
static const double CLEAR_GAIN_ALONE = 0.98, CLEAR_GAIN_IN_ALL = 0.997, CLOSE_BEHIND = 1.15;

typedef struct {
    const dnt_tuner *tuner;
    const dnt_network *network;
    dnt_stopwatch watch;
    dnt_workbench bench;
    dnt_groups all;
    dnt_tuning tuning;
    dnt_executable *untuned, *tuned, *challenger;
    double network_time;
    dnt_race_rules trial, verdict;
    double end_of_screening, end_of_trials;
} search;

static void discard(const search *s, dnt_executable **executable) {
    if (*executable) s->network->backend->execution->discard(*executable);
    *executable = NULL;
}

static void gather_choices(search *s) {
    for (int i = 0; i < s->all.count; i++) {
        dnt_group *group = &s->all.groups[i];
        s->network->backend->kernels->name(group->contenders[group->chosen].kernel,
                                           group->chosen_name, sizeof group->chosen_name);
        s->tuning.choices[i] = (dnt_choice){group->name, group->chosen_name};
    }
    s->tuning.count = s->all.count;
    dnt_sort_choices(&s->tuning);
}

/* By the same way as a detector that finds these choices in the file. */
static dnt_status build_chosen(search *s, dnt_executable **executable) {
    gather_choices(s);
    discard(s, executable);
    dnt_target target = s->network->program.target;
    target.tuning = &s->tuning;
    return dnt_network_build(s->network, target, executable);
}

static dnt_status time_untuned(search *s) {
    DNT_TRY(dnt_network_build(s->network, s->network->program.target, &s->untuned));
    DNT_TRY(dnt_spread_noise(&s->bench));
    DNT_TRY(dnt_time_executable(s->watch, s->untuned, 1, 1, &s->network_time));
    int rounds = (int)fmin(WARMING_TIME / s->network_time, DNT_MOST_ROUNDS);
    return rounds ? dnt_time_executable(s->watch, s->untuned, 1, rounds, &s->network_time) : DNT_OK;
}

static void plan(search *s, double start, double most_time) {
    double time = fmin(most_time, BASE_TIME + RUNS_A_SEARCH * s->network_time);
    int launches = (int)fmin(floor(SHORTEST_TURN / s->network_time) + 1, MOST_LAUNCHES);
    double rounds = VERDICT_SHARE * time / (2 * launches * s->network_time);
    s->verdict =
        (dnt_race_rules){(int)fmax(fmin(rounds, VERDICT_ROUNDS), DNT_FEWEST_ROUNDS), launches};
    s->trial = (dnt_race_rules){dnt_min(s->verdict.rounds, TRIAL_ROUNDS), launches};
    s->end_of_trials = start + time - dnt_race_time(s->verdict, s->network_time);
    s->end_of_screening = start + SCREENING_SHARE * (s->end_of_trials - start);
}

/* The arena must hold noise. A kernel that fails is out of the running. */
static dnt_status verify(const search *s, dnt_group *group, int rank, bool *is_right) {
    dnt_contender *contender = &group->contenders[rank];
    DNT_TRY(dnt_compare_kernels(&s->bench, group->task, contender->kernel, is_right));
    if (*is_right) return DNT_OK;
    contender->time = INFINITY;
    char name[DNT_KERNEL_NAME_ROOM];
    s->network->backend->kernels->name(contender->kernel, name, sizeof name);
    dnt_say(s->tuner->listener, DNT_WARNING,
            "the kernel <%s> disagrees with the default on %s, and is left out; please report "
            "this, with the output of darknet-turbo check",
            name, group->name);
    return DNT_OK;
}

static dnt_status choose_quickest(const search *s, dnt_group *group) {
    double to_beat = CLEAR_GAIN_ALONE * group->contenders[DNT_DEFAULT_CONTENDER].time;
    bool is_right = false;
    for (int rank = 1, count = dnt_count_finalists(group);
         rank < count && !is_right && group->contenders[rank].time < to_beat; rank++) {
        DNT_TRY(verify(s, group, rank, &is_right));
        if (is_right) group->chosen = rank;
    }
    return DNT_OK;
}

/* The default always deserves one, since the others may be quicker only by themselves. */
static bool deserves_trial(const dnt_group *group, int rank) {
    return rank < group->contender_count && rank != group->chosen &&
           (rank == DNT_DEFAULT_CONTENDER ||
            group->contenders[rank].time < CLOSE_BEHIND * group->contenders[group->chosen].time);
}

static dnt_status try_in_network(search *s, dnt_group *group, int rank) {
    int holder = group->chosen;
    group->chosen = rank;
    DNT_TRY(build_chosen(s, &s->challenger));
    dnt_race_result race;
    DNT_TRY(dnt_race(s->watch, s->trial, s->tuned, s->challenger, &race));
    bool is_kept = race.challenger_wins;
    if (is_kept && rank != DNT_DEFAULT_CONTENDER) {
        DNT_TRY(dnt_spread_noise(&s->bench));
        DNT_TRY(verify(s, group, rank, &is_kept));
    }
    if (!is_kept) {
        group->chosen = holder;
        return DNT_OK;
    }
    /* The beaten one needs no trial of its own. */
    group->contenders[holder].time = INFINITY;
    discard(s, &s->tuned);
    s->tuned = s->challenger;
    s->challenger = NULL;
    return DNT_OK;
}

static dnt_status hold_trials(search *s) {
    double last_start = s->end_of_trials - dnt_race_time(s->trial, s->network_time);
    for (int rank = 0; rank < DNT_FINALISTS; rank++)
        for (dnt_group *group = s->all.groups; group < s->all.groups + s->all.count; group++)
            if (deserves_trial(group, rank) && s->watch.now() < last_start)
                DNT_TRY(try_in_network(s, group, rank));
    return DNT_OK;
}

static int count_changed_steps(const search *s) {
    int count = 0;
    for (int i = 0; i < s->all.count; i++)
        if (s->all.groups[i].chosen != DNT_DEFAULT_CONTENDER) count += s->all.groups[i].steps;
    return count;
}

/* Without a clear gain, every step goes back to its default. */
static dnt_status give_verdict(search *s, dnt_search_result *result) {
    dnt_race_result race = {.holder_time = s->network_time};
    if (count_changed_steps(s) > 0)
        DNT_TRY(dnt_race(s->watch, s->verdict, s->untuned, s->tuned, &race));
    bool gains =
        race.challenger_wins && race.challenger_time < CLEAR_GAIN_IN_ALL * race.holder_time;
    *result = (dnt_search_result){.untuned = race.holder_time,
                                  .tuned = gains ? race.challenger_time : race.holder_time,
                                  .changed = gains ? count_changed_steps(s) : 0,
                                  .listed = s->all.listed,
                                  .timed = s->all.timed};
    for (dnt_group *group = s->all.groups; group < s->all.groups + s->all.count; group++) {
        if (!gains) group->chosen = DNT_DEFAULT_CONTENDER;
        result->convolutions += group->steps;
    }
    return DNT_OK;
}

static dnt_status run_search(search *s, double most_time, dnt_search_result *result) {
    double start = s->watch.now();
    DNT_TRY(dnt_workbench_open(&s->bench, s->network));
    DNT_TRY(dnt_find_groups(&s->bench, &s->all));
    s->tuning.choices = calloc(s->all.count + 1, sizeof(dnt_choice));
    if (!s->tuning.choices) return DNT_OUT_OF_MEMORY;
    DNT_TRY(time_untuned(s));
    plan(s, start, most_time);

    DNT_TRY(dnt_spread_noise(&s->bench));
    DNT_TRY(dnt_screen(&s->all, s->watch, s->end_of_screening));
    for (int i = 0; i < s->all.count; i++)
        DNT_TRY(choose_quickest(s, &s->all.groups[i]));
    DNT_TRY(build_chosen(s, &s->tuned));
    DNT_TRY(hold_trials(s));
    DNT_TRY(give_verdict(s, result));
    gather_choices(s);
    return dnt_merge_tuning(s->tuner->place, &s->tuning);
}

dnt_status dnt_search(const dnt_tuner *tuner, const dnt_network *network, double most_microseconds,
                      dnt_search_result *result) {
    search s = {tuner, network, .watch = {network->backend, network->stream, tuner->now}};
    dnt_status status = run_search(&s, most_microseconds, result);
    discard(&s, &s.untuned);
    discard(&s, &s.tuned);
    discard(&s, &s.challenger);
    free(s.tuning.choices);
    dnt_free_groups(&s.all);
    dnt_workbench_close(&s.bench);
    return status;
}
