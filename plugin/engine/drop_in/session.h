/* What is kept for each of the host's networks between calls. As in stock, one network is for one
 * thread at a time. */
#pragma once
#include "engine/detector.h"
#include "engine/drop_in/state.h"

/* How far the latest prediction's result has come. */
typedef enum {
    DNT_HEADS_ON_HOST,
    DNT_BOXES_WAITING, /* in the detector, whose network still has the heads */
    DNT_HEADS_ON_CARD  /* the same, after the boxes were taken */
} dnt_result_state;

typedef struct dnt_session {
    const void *key;
    char *warning;
    float *int8_scales; /* from the calibration beside its weights */
    char *why_not_int8;
    bool declined;
    dnt_type type;
    dnt_model *model;
    dnt_network *network;   /* for floats */
    dnt_detector *detector; /* for pictures of bytes */
    dnt_result_state result;
    dnt_transfer *transfer;
    dnt_scratch planes; /* on the device: the input in darknet's layout, then each activated head */
    struct dnt_session *next;
} dnt_session;

/* Null if it has none. */
dnt_session *dnt_find_session(const void *key);
/* At the start of a prediction. Null if the network is left to stock. */
dnt_session *dnt_session_for_prediction(const dnt_host_network *network, dnt_hooks hooks);
/* Makes the network's card current, and opens its model at the first call. */
dnt_status dnt_session_enter(dnt_session *session, const dnt_host_network *network,
                             dnt_hooks hooks);
/* Leaves the network to stock from now on, and tells of the latest error. */
void dnt_session_decline(dnt_session *session);

static inline bool dnt_runs_int8(const dnt_session *session) {
    return session->type == DNT_F16 && session->model->graph.int8_scales;
}

/* Whether `ours` was opened for the size that the host's network has now. */
bool dnt_has_hosts_size(const dnt_network *ours, const dnt_host_network *network);
/* Makes room in `planes` for its input and for any of its heads. */
dnt_status dnt_reserve_planes(dnt_session *session, const dnt_network *ours);
/* Fills the host's heads from `ours`, which has run. */
dnt_status dnt_download_heads(const dnt_session *session, const dnt_network *ours,
                              const dnt_host_network *network);
