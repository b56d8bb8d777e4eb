/* All the hooks for hank-ai's darknet. They are one translation unit, since its header takes
 * seconds to compile. */
#include "hosts/common/hooks.h"

/* A hook whose function now has other parameters would be an overload, which nothing calls. */
#ifdef __clang__
#pragma clang diagnostic error "-Wmissing-prototypes"
#else
#pragma GCC diagnostic error "-Wmissing-declarations"
#endif

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "hosts/alexeyab/describe.c"
#include "hosts/alexeyab/network.c"
#include "hosts/common/boxes.c"
#include "hosts/common/describe.c"
#include "hosts/common/host.c"
#include "hosts/common/image.c"
#include "hosts/common/layers.c"
#include "hosts/common/nms.c"
#include "hosts/hank/load.cpp"
#include "hosts/hank/predict.cpp"
/* NOLINTEND(bugprone-suspicious-include) */
