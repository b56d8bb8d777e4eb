/* What the engine's side of the hooks shares. */
#pragma once
#include "engine/drop_in.h"
#include "engine/mode.h"
#include "graph/graph.h"

typedef struct {
    dnt_hook_extent extent;
    const dnt_backend *backend;
    dnt_type type;
    bool int8; /* for each network that has a calibration */
    int device;
    bool fuses;
    bool yields_to_card; /* darknet had no card at the decision, and may be given one later */
    dnt_cudnn_formats cudnn_advantage; /* see cudnn_rule.h */
} dnt_hooks;

/* See dnt_hook_decide. */
dnt_hooks dnt_active_hooks(const dnt_host *host);
/* Forgets the decision and that training has started, so that a test or benchmark can compare
 * modes in one process. */
void dnt_restart_hooks(void);
void dnt_forget_programs(void);

/* Free the graph whether or not this succeeds. It points into the network's weights. */
dnt_status dnt_graph_of_host(const dnt_host_network *network, dnt_graph *graph);
dnt_status dnt_check_host_shapes(const dnt_host_network *network, const dnt_shape *shapes);

/* False where its mask names an anchor that the cfg lacks. */
bool dnt_has_anchors(const dnt_head *head);

typedef struct {
    long long done, failed;
} dnt_gpu_nms_jobs;

/* So far. The CPU does a failed job again, so that its result shows nothing of the failure. */
dnt_gpu_nms_jobs dnt_count_gpu_nms_jobs(void);
