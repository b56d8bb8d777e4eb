#include "cpu/reference/reference.h"

/* A 16-bit float: a sign, an exponent and this many bits of fraction. */
static int fraction_bits(dnt_type type) {
    return type == DNT_F16 ? 10 : 7;
}
static int exponent_bias(dnt_type type) {
    return type == DNT_F16 ? 15 : 127;
}

static long double decode_short_float(uint16_t bits, dnt_type type) {
    int width = fraction_bits(type), bias = exponent_bias(type);
    int exponent = (bits & 0x7fff) >> width, fraction = bits & ((1 << width) - 1);
    double magnitude =
        ldexp(fraction + (exponent ? 1 << width : 0), dnt_max(exponent, 1) - bias - width);
    if (exponent == 2 * bias + 1) magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

static uint16_t encode_short_float(long double value, dnt_type type) {
    int width = fraction_bits(type), bias = exponent_bias(type), sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value)) return 0x7fff;
    int exponent = dnt_max(ilogbl(value), 1 - bias);
    if (exponent > bias) return sign | (2 * bias + 1) << width;
    /* A significand that rounds up to 2 carries into the exponent, and from there to infinity. */
    int significand = (int)rintl(ldexpl(fabsl(value), width - exponent));
    return sign | (((exponent + bias - 1) << width) + significand);
}

long double dnt_cpu_load(const void *data, dnt_type type, size_t index) {
    switch (type) {
    case DNT_BOOL: return ((const uint8_t *)data)[index] != 0;
    case DNT_U8: return ((const uint8_t *)data)[index];
    case DNT_I8: return ((const int8_t *)data)[index];
    case DNT_U16: return ((const uint16_t *)data)[index];
    case DNT_I16: return ((const int16_t *)data)[index];
    case DNT_U32: return ((const uint32_t *)data)[index];
    case DNT_I32: return ((const int32_t *)data)[index];
    case DNT_U64: return ((const uint64_t *)data)[index];
    case DNT_I64: return ((const int64_t *)data)[index];
    case DNT_F32: return ((const float *)data)[index];
    case DNT_F64: return ((const double *)data)[index];
    default: return decode_short_float(((const uint16_t *)data)[index], type);
    }
}

static long double saturate(long double value, long double lowest, long double highest) {
    return isnan(value) ? 0 : value < lowest ? lowest : value > highest ? highest : rintl(value);
}

void dnt_cpu_store(void *data, dnt_type type, size_t index, long double value) {
    switch (type) {
    case DNT_BOOL: ((uint8_t *)data)[index] = value < 0 || value > 0; break;
    case DNT_U8: ((uint8_t *)data)[index] = (uint8_t)saturate(value, 0, UINT8_MAX); break;
    case DNT_I8: ((int8_t *)data)[index] = (int8_t)saturate(value, INT8_MIN, INT8_MAX); break;
    case DNT_U16: ((uint16_t *)data)[index] = (uint16_t)saturate(value, 0, UINT16_MAX); break;
    case DNT_I16: ((int16_t *)data)[index] = (int16_t)saturate(value, INT16_MIN, INT16_MAX); break;
    case DNT_U32: ((uint32_t *)data)[index] = (uint32_t)saturate(value, 0, UINT32_MAX); break;
    case DNT_I32: ((int32_t *)data)[index] = (int32_t)saturate(value, INT32_MIN, INT32_MAX); break;
    case DNT_U64: ((uint64_t *)data)[index] = (uint64_t)saturate(value, 0, UINT64_MAX); break;
    case DNT_I64: ((int64_t *)data)[index] = (int64_t)saturate(value, INT64_MIN, INT64_MAX); break;
    case DNT_F32: ((float *)data)[index] = (float)value; break;
    case DNT_F64: ((double *)data)[index] = (double)value; break;
    default: ((uint16_t *)data)[index] = encode_short_float(value, type);
    }
}

static bool needs_double(dnt_type type) {
    return dnt_type_bytes(type) >= 4 && type != DNT_F32;
}

dnt_status dnt_cpu_cast(const dnt_cast_sample *samples, int count, dnt_type from, dnt_type to,
                        double scale, double shift, dnt_stream stream) {
    bool scaled = scale != 1 || shift != 0, wide = needs_double(from) || needs_double(to);
    for (const dnt_cast_sample *sample = samples; sample < samples + count; sample++)
        for (size_t i = 0; i < sample->count; i++) {
            long double value = dnt_cpu_load(sample->source, from, i);
            if (scaled)
                value = wide ? fma((double)value, scale, shift)
                             : fmaf((float)value, (float)scale, (float)shift);
            dnt_cpu_store(sample->target, to, i, value);
        }
    return DNT_OK;
}
