/* What an exam can be about. A subject may be asked more questions than it names. */
#pragma once
#include "check/exam.h"

extern const dnt_subject dnt_convolutions_subject, dnt_large_convolutions_subject;
extern const dnt_subject dnt_pools_subject, dnt_spp_subject, dnt_copies_subject, dnt_reorgs_subject,
    dnt_sums_and_products_subject;
extern const dnt_subject dnt_int8_convolutions_subject, dnt_int8_moves_subject,
    dnt_int8_sums_subject;
extern const dnt_subject dnt_imports_subject, dnt_preprocessing_subject;
extern const dnt_subject dnt_head_activation_subject, dnt_decoding_subject,
    dnt_nms_of_lists_subject, dnt_nms_of_tables_subject;
extern const dnt_subject dnt_casts_subject, dnt_transfers_subject, dnt_resizes_subject,
    dnt_large_resizes_subject;
extern const dnt_subject dnt_image_operators_subject;
