#pragma once
#include "darknet_turbo.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { DNT_MESSAGE_ROOM = 5000 }; /* for a path of PATH_MAX and a reason */

/* Sets the text of dnt_error(), which may itself be among the arguments. */
void dnt_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

#ifdef __cplusplus
}
#endif

#define DNT_FAIL(status, ...) (dnt_set_error(__VA_ARGS__), (status))

#define DNT_TRY(call)                                                                              \
    do {                                                                                           \
        dnt_status tried = (call);                                                                 \
        if (tried != DNT_OK) return tried;                                                         \
    } while (0)

#define DNT_OUT_OF_MEMORY DNT_FAIL(DNT_NO_MEMORY, "out of host memory")
