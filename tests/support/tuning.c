#include "support/tuning.h"

void use_fresh_tuning_folder(void) {
    static int used;
    set_variable("DARKNET_TURBO_TUNING", temporary(format("tuning/%d", used++)));
}

tuned_times times_in(const char *report, int batch) {
    char *at = strstr(report, format("\n%5d ", batch));
    EXPECT(at && strtol(at, &at, 10) == batch, "no batch %d in\n%s", batch, report);
    tuned_times times;
    times.untuned = strtod(at, &at);
    times.tuned = strtod(at, &at);
    times.changed = (int)strtol(at, NULL, 10);
    EXPECT(times.tuned > 0 && times.tuned <= times.untuned, "%s", report);
    return times;
}
