/* Keys that darknet reads but that do not change a detection, most of them for training. */
#include "reader/reader.h"

#include <string.h>

static const char OF_NET[] =
    "B1 B2 adam adversarial_lr angle aspect attention augment_speed badlabels_rejection_percentage "
    "batch blur burn_in center clip contrastive contrastive_color contrastive_jit_flip cutmix "
    "decay dynamic_minibatch ema_alpha eps equidistant_point exposure flip gamma gaussian_noise "
    "hue inputs label_smooth_eps learning_rate learning_rate_min loss_scale max_batches "
    "max_chart_loss max_crop max_ratio min_crop min_ratio mixup momentum mosaic mosaic_bound "
    "notruth num_sigmas_reject_badlabels optimized_memory policy power random resize_step "
    "saturation scale scales seq_scales sequential_subdivisions sgdr_cycle sgdr_mult "
    "show_receptive_field step steps subdivisions time_steps track try_fix_nan unsupervised "
    "use_cuda_graph weights_reject_freq workspace_size_limit_MB";

static const char OF_ANY_LAYER[] = "burnin_update clip dont_update dontload dontloadscales "
                                   "learning_rate onlyforward stopbackward train_only_bn";

static const char OF_YOLO[] =
    "cls_normalizer counters_per_class delta_normalizer ignore_thresh iou_loss iou_normalizer "
    "iou_thresh iou_thresh_kind jitter label_smooth_eps map max max_delta obj_normalizer "
    "objectness_smooth random resize truth_thresh";

static const struct {
    const char *section, *keys;
} OF_LAYERS[] = {
    {"convolutional",
     "angle assisted_excitation bin_output dot grad_centr reverse stream wait_stream"},
    {"maxpool", "out_channels"},
    {"route", "stream wait_stream"},
    {"dropout", "dropblock dropblock_size_abs dropblock_size_rel probability"},
    {"yolo", OF_YOLO},
    {"yolo", "dets_for_show dets_for_track embedding_layer focal_loss show_details sim_thresh "
             "track_ciou_norm track_history_size"},
    {"Gaussian_yolo", OF_YOLO},
    {"Gaussian_yolo", "uc_normalizer"},
    {"region", "absolute bias_match class_scale coord_scale focal_loss jitter log map mask_scale "
               "max noobject_scale object_scale random rescore resize sqrt thresh"}};

bool dnt_is_idle_key(const char *section, const char *key) {
    if (strcmp(section, "net") == 0) return dnt_has_word(OF_NET, key);
    for (size_t i = 0; i < sizeof OF_LAYERS / sizeof *OF_LAYERS; i++)
        if (strcmp(section, OF_LAYERS[i].section) == 0 && dnt_has_word(OF_LAYERS[i].keys, key))
            return true;
    return dnt_has_word(OF_ANY_LAYER, key);
}
