/* Whether one executable is quicker than another beyond noise. They run by turns, so that a change
 * of the card's clock or load falls on both. */
#pragma once
#include "engine/timing.h"

/* With fewer, one in fifty equal challengers or more would win by luck. */
enum { DNT_FEWEST_ROUNDS = 6 };

typedef struct {
    int rounds, launches; /* of each executable in a round */
} dnt_race_rules;

typedef struct {
    bool challenger_wins;
    double holder_time, challenger_time; /* medians */
} dnt_race_result;

dnt_status dnt_race(dnt_stopwatch watch, dnt_race_rules rules, dnt_executable *holder,
                    dnt_executable *challenger, dnt_race_result *result);

/* The longest that a race takes between executables of about this time. */
static inline double dnt_race_time(dnt_race_rules rules, double time) {
    return (2 * rules.rounds * rules.launches + 1) * time;
}
