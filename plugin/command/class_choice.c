#include "command/class_choice.h"

#include "command/progress.h"
#include "media/lines.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *flag;
    bool has_thresholds;
    const names *classes; /* null to check the form alone */
    class_choice *choices;
} class_list;

static void apply(const class_list *list, int class_id, float threshold) {
    if (list->has_thresholds)
        list->choices[class_id].threshold = threshold;
    else
        list->choices[class_id].is_kept = true;
}

/* -1 unless the word is the number of one of the classes. */
static int number_in(const char *word, int classes) {
    long number = word[strspn(word, "0123456789")] ? -1 : strtol(word, NULL, 10);
    return number < classes ? (int)number : -1;
}

/* Several classes may have one name. */
static dnt_status apply_to_named(const class_list *list, const char *word, float threshold) {
    const names *classes = list->classes;
    int number = number_in(word, classes->count), named = -1;
    for (int c = 0; c < classes->count; c++)
        if (strcmp(classes->of_class[c], word) == 0) apply(list, named = c, threshold);
    if (named < 0 && number < 0)
        return FAIL(DNT_BAD_ARGUMENT,
                    "%s: '%s' is neither a name in -names nor a number from 0 to %d", list->flag,
                    word, classes->count - 1);
    if (named < 0)
        apply(list, number, threshold);
    else if (number >= 0 && number != named)
        warn_user("%s: '%s' is taken as the name of class %d, and not as the number of '%s'",
                  list->flag, word, named, classes->of_class[number]);
    return DNT_OK;
}

static dnt_status take_item(const class_list *list, char *item) {
    double threshold = 0;
    if (list->has_thresholds) {
        char *sign = strrchr(item, '=');
        const char *value = sign ? trimmed(sign + 1) : "";
        if (!sign || !scan_number(&value, &threshold) || *value || threshold < 0 || threshold > 1)
            return FAIL(DNT_BAD_ARGUMENT,
                        "%s takes thresholds from 0 to 1, as in person=0.5,car=0.3, not '%s'",
                        list->flag, item);
        *sign = '\0';
    }
    item = trimmed(item);
    if (!*item) return FAIL(DNT_BAD_ARGUMENT, "%s has an entry without a class", list->flag);
    return list->classes ? apply_to_named(list, item, (float)threshold) : DNT_OK;
}

static dnt_status take_list(class_list list, const char *text) {
    if (!text) return DNT_OK;
    char *copy = strdup(text), *rest = copy;
    dnt_status status = copy ? DNT_OK : OUT_OF_MEMORY;
    while (rest && status == DNT_OK)
        status = take_item(&list, strsep(&rest, ","));
    free(copy);
    return status;
}

static dnt_status take_lists(const arguments *a, const names *classes, class_choice *choices) {
    TRY(take_list((class_list){"-classes", false, classes, choices}, a->classes));
    return take_list((class_list){"-class_thresh", true, classes, choices}, a->class_thresholds);
}

dnt_status check_class_lists(const arguments *a) {
    return take_lists(a, NULL, NULL);
}

dnt_status choose_classes(const arguments *a, const names *classes, class_choice *choices) {
    for (int c = 0; c < classes->count; c++)
        choices[c] = (class_choice){!a->classes, a->options.threshold};
    return take_lists(a, classes, choices);
}
