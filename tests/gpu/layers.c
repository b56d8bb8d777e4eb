/* The network's other ops and its input against the reference: more of the cases that `check`
 * makes.
 */
#include "support/exams.h"

TEST(gpu_pools) {
    expect_pass(need_gpu(), dnt_pools_subject, cases(80));
}

TEST(gpu_pools_of_spp_in_one_pass) {
    expect_pass(need_gpu(), dnt_spp_subject, cases(60));
}

TEST(gpu_copies_and_upsampling) {
    expect_pass(need_gpu(), dnt_copies_subject, cases(60));
}

TEST(gpu_reorgs) {
    expect_pass(need_gpu(), dnt_reorgs_subject, cases(30));
}

TEST(gpu_sums_products_and_activations) {
    expect_pass(need_gpu(), dnt_sums_and_products_subject, cases(6 * DNT_ACTIVATIONS));
}

TEST(gpu_import_planes) {
    expect_pass(need_gpu(), dnt_imports_subject, cases(20));
}

TEST(gpu_preprocess_mixed_batches) {
    expect_pass(need_gpu(), dnt_preprocessing_subject, cases(20));
}
