#pragma once
#include "check/exam.h"

typedef enum {
    DNT_SMALL_CASES,
    DNT_ALL_CASES /* with those that fill a card, and keep the reference busy for a second */
} dnt_thoroughness;

/* Those of DNT_SMALL_CASES, up to a null one. */
extern const dnt_subject *const dnt_small_subjects[];

/* dnt_check on a back end, which is null in a build without CUDA. `images` may be null. */
dnt_status dnt_check_on(const dnt_backend *backend, const dnt_image_operators *images, int device,
                        dnt_thoroughness thoroughness, char **report);
