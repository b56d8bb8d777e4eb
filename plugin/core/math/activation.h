#pragma once
#include "core/math/common.h"

typedef enum {
    DNT_LINEAR,
    DNT_LEAKY,
    DNT_RELU,
    DNT_RELIE,
    DNT_RELU6,
    DNT_LOGISTIC,
    DNT_SWISH,
    DNT_MISH,
    /* The fp16 convolutions fuse those above; lowering gives the rest a step of their own. */
    DNT_FIRST_UNFUSED,
    DNT_HARD_MISH = DNT_FIRST_UNFUSED,
    DNT_GELU,
    DNT_ELU,
    DNT_SELU,
    DNT_TANH,
    DNT_LOGGY,
    DNT_RAMP,
    DNT_PLSE,
    DNT_STAIR,
    DNT_HARDTAN,
    DNT_LHTAN,
    DNT_ACTIVATIONS
} dnt_activation;

DNT_FORMULA float dnt_stair(float x) {
    float step = floorf(x), half = floorf(x / 2);
    return step == 2 * half ? half : x - step + half;
}

DNT_FORMULA float dnt_activate(dnt_activation activation, float x) {
    switch (activation) {
    case DNT_LEAKY: return x > 0 ? x : 0.1f * x;
    case DNT_RELU: return x < 0 ? 0 : x;
    case DNT_RELIE: return x > 0 ? x : 0.01f * x;
    case DNT_RELU6: return x < 0 ? 0 : x > 6 ? 6 : x;
    case DNT_LOGISTIC: return dnt_logistic(x);
    case DNT_SWISH: return x * dnt_logistic(x);
    case DNT_MISH: return x * tanhf(log1pf(expf(x)));
    case DNT_HARD_MISH: return x > 0 ? x : x < -2 ? 0 : x * x / 2 + x;
    case DNT_GELU: return x / 2 * (1 + tanhf(0.797885f * x + 0.035677f * x * x * x));
    case DNT_ELU: return x >= 0 ? x : expm1f(x);
    case DNT_SELU: return 1.0507f * (x >= 0 ? x : 1.6732f * expm1f(x));
    case DNT_TANH: return tanhf(x);
    case DNT_LOGGY: return 2 * dnt_logistic(x) - 1;
    case DNT_RAMP: return x > 0 ? 1.1f * x : 0.1f * x;
    case DNT_PLSE: return x < -4 ? 0.01f * (x + 4) : x > 4 ? 0.01f * (x - 4) + 1 : x / 8 + 0.5f;
    case DNT_STAIR: return dnt_stair(x);
    case DNT_HARDTAN: return x < -1 ? -1 : x > 1 ? 1 : x;
    case DNT_LHTAN: return x < 0 ? 0.001f * x : x > 1 ? 0.001f * (x - 1) + 1 : x;
    default: return x;
    }
}
