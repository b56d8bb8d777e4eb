/* Tensors and tasks that exist twice: in fp32 for the reference, and on the device. */
#pragma once
#include "check/data.h"

/* A view with other channels around it, as in a route. All zeros is no tensor. */
typedef struct {
    dnt_tensor host, device;
    int margin; /* channels before the view */
    /* Of an output: as many bytes as it has with its surroundings, on the device and the host. */
    void *initial, *fetched;
} dnt_twin;

typedef struct {
    int n, h, w, c;
} dnt_size;

/* `stored` channels are the view's own, its padding included. */
dnt_twin dnt_input_twin(dnt_exam *exam, dnt_type type, dnt_size size, int stored);
/* Poison fills it and all around it. */
dnt_twin dnt_output_twin(dnt_exam *exam, dnt_type type, dnt_size size, int margin);
/* The device has the host's values, then so many finite channels, and elsewhere still poison. */
void dnt_expect_twin(dnt_exam *exam, dnt_twin out, int padding, float tolerance);

typedef struct {
    dnt_task host, device;
    dnt_twin out, follower_out;
    bool overflows; /* then the flag is expected in place of a result */
} dnt_twin_task;

/* Without constants. */
dnt_twin_task dnt_task_of_twins(const dnt_exam *exam, dnt_op op, dnt_twin in, dnt_twin other,
                                dnt_twin out);
/* On the device, the output then starts as the second input, and is read in its place. */
void dnt_move_shortcut_to_output(dnt_exam *exam, dnt_twin_task *task);
/* Such as "wgmma in fp16". */
void dnt_name_family(const dnt_backend *backend, const dnt_task *task, char family[DNT_NAME_ROOM]);
/* Each kernel that the back end lists is a case, which goes by its name and the description.
 * Returns their number. The tolerance is for one op, and widens with each rounded result that an
 * output is computed from. */
int dnt_try_every_kernel(dnt_exam *exam, dnt_twin_task task, float tolerance,
                         const char *description);
