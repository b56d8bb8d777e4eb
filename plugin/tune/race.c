/* A sign test, which needs to know nothing of the noise, and ends as soon as the challenger has
 * lost too many rounds. */
#include "tune/race.h"

/* So many more rounds allow one more loss, and a win by luck stays as rare. */
enum { ROUNDS_A_LOSS = 4 };

dnt_status dnt_race(dnt_stopwatch watch, dnt_race_rules rules, dnt_executable *holder,
                    dnt_executable *challenger, dnt_race_result *result) {
    enum { HOLDER, CHALLENGER, RUNNERS };
    dnt_executable *runners[RUNNERS] = {holder, challenger};
    double times[RUNNERS][DNT_MOST_ROUNDS];
    /* The first launch also uploads it. */
    DNT_TRY(dnt_time_launches(watch, challenger, 1, times[CHALLENGER]));
    int round = 0, spare_losses = (rules.rounds - DNT_FEWEST_ROUNDS) / ROUNDS_A_LOSS;
    for (; round < rules.rounds && spare_losses >= 0; round++) {
        for (int turn = 0; turn < RUNNERS; turn++) {
            int runner = (round + turn) % RUNNERS;
            DNT_TRY(
                dnt_time_launches(watch, runners[runner], rules.launches, &times[runner][round]));
        }
        spare_losses -= times[CHALLENGER][round] >= times[HOLDER][round];
    }
    *result = (dnt_race_result){spare_losses >= 0, dnt_median_time(times[HOLDER], round),
                                dnt_median_time(times[CHALLENGER], round)};
    return DNT_OK;
}
