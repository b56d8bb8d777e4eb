#include "engine/stored_tuning.h"

#include "engine/tuning_file.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct reading {
    dnt_tuning_place place;
    dnt_tuning_file file;
    struct reading *next;
} reading;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static reading *readings; /* they last as long as the process */

static reading *find(const dnt_tuning_place *place) {
    reading *found = readings;
    while (found && (strcmp(found->place.path, place->path) != 0 ||
                     strcmp(found->place.identity, place->identity) != 0))
        found = found->next;
    return found;
}

/* A file that cannot be used is remembered as an empty one. */
static dnt_status add(const dnt_tuning_place *place) {
    reading *added = malloc(sizeof *added);
    if (!added) return DNT_OUT_OF_MEMORY;
    *added = (reading){.place = *place, .next = readings};
    dnt_status status = dnt_read_tuning(place, &added->file);
    if (status == DNT_NO_MEMORY)
        free(added);
    else
        readings = added;
    return status;
}

dnt_status dnt_stored_tuning(const dnt_backend *backend, const dnt_listener *listener,
                             const dnt_tuning **tuning) {
    *tuning = NULL;
    dnt_tuning_place place;
    dnt_find_tuning_place(backend, &place);
    if (!*place.path) return DNT_OK;
    pthread_mutex_lock(&lock);
    dnt_status status = find(&place) ? DNT_OK : add(&place);
    const reading *found = find(&place);
    pthread_mutex_unlock(&lock);
    if (!found) return status;
    if (status)
        dnt_say(listener, DNT_WARNING, "%s; it is ignored until darknet-turbo tune replaces it",
                dnt_error());
    if (found->file.tuning.count > 0) *tuning = &found->file.tuning;
    return DNT_OK;
}
