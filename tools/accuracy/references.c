/* One line for each operator that gives a float or a complex number. */
#include <math.h>
#include <string.h>

#include "reference.h"

#define UNARY(name) #name, .real1 = mpfr_##name
#define IN_ANNEX_G(name) UNARY(name), .complex1 = mpc_##name, .annex_g = c##name##l

static const Reference references[] = {
    {"add", .real2 = mpfr_add, .complex2 = mpc_add},
    {"subtract", .real2 = mpfr_sub, .complex2 = mpc_sub},
    {"multiply", .real2 = mpfr_mul, .complex2 = mpc_mul},
    {"divide", .real2 = mpfr_div, .complex2 = mpc_div},
    {"floor_divide", .real2 = real_floor_divide, .flags = OPEN_TIES},
    {"remainder", .real2 = real_remainder},
    {"fmod", .real2 = mpfr_fmod},
    {"pow", .real2 = mpfr_pow, .complex2 = complex_pow,
     .flags = EXACT_IF_POSSIBLE | SCALED_BY_POWER},
    {"negative", .real1 = mpfr_neg, .complex1 = mpc_neg},
    {"positive", .real1 = mpfr_set, .complex1 = mpc_set},
    {UNARY(abs), .complex1 = complex_abs},
    {"sign", .real1 = real_sign, .complex1 = complex_sign},
    {"square", .real1 = mpfr_sqr, .complex1 = mpc_sqr},
    {"reciprocal", .real1 = real_reciprocal, .complex1 = complex_reciprocal},
    {"fma", .real3 = mpfr_fma},
    {"copysign", .real2 = mpfr_copysign},
    {"nextafter", .flags = STEPS},
    {"ceil", .real1 = mpfr_rint_ceil},
    {"floor", .real1 = mpfr_rint_floor},
    {"trunc", .real1 = mpfr_rint_trunc},
    {"round", .real1 = mpfr_rint_roundeven, .complex1 = complex_round},
    {IN_ANNEX_G(sqrt)},
    {"rsqrt", .real1 = real_rsqrt},
    {UNARY(cbrt), .flags = EXACT_IF_POSSIBLE},
    {"hypot", .real2 = mpfr_hypot, .flags = EXACT_IF_POSSIBLE},
    {IN_ANNEX_G(exp), .range = {0, INFINITY}},
    {UNARY(exp2), .complex1 = complex_exp2, .range = {0, INFINITY}, .flags = EXACT_IF_POSSIBLE},
    {UNARY(expm1), .complex1 = complex_expm1, .range = {-1, INFINITY}},
    {IN_ANNEX_G(log)},
    {UNARY(log2), .complex1 = complex_log2, .flags = EXACT_IF_POSSIBLE},
    {UNARY(log10), .complex1 = complex_log10, .flags = EXACT_IF_POSSIBLE},
    {UNARY(log1p), .complex1 = complex_log1p},
    {"logaddexp", .real2 = real_logaddexp, .flags = SCALED_BY_INPUTS},
    {"xlogy", .real2 = real_xlogy},
    {UNARY(erf), .range = {-1, 1}},
    {UNARY(erfc), .range = {0, 2}},
    {IN_ANNEX_G(sin), .range = {-1, 1}, .flags = PERIODIC},
    {IN_ANNEX_G(cos), .range = {-1, 1}, .flags = PERIODIC},
    {IN_ANNEX_G(tan), .flags = PERIODIC},
    {IN_ANNEX_G(asin), .range = {-M_PI_2, M_PI_2}},
    {IN_ANNEX_G(acos), .range = {0, M_PI}},
    {IN_ANNEX_G(atan), .range = {-M_PI_2, M_PI_2}},
    {"atan2", .real2 = mpfr_atan2, .range = {-M_PI, M_PI}},
    {IN_ANNEX_G(sinh)},
    {IN_ANNEX_G(cosh), .range = {1, INFINITY}},
    {IN_ANNEX_G(tanh), .range = {-1, 1}},
    {IN_ANNEX_G(asinh)},
    {IN_ANNEX_G(acosh), .range = {0, INFINITY}},
    {IN_ANNEX_G(atanh)},
    {"relu", .real1 = real_relu},
    {"prelu", .real2 = real_prelu},
    {"sigmoid", .real1 = real_sigmoid, .range = {0, 1}},
    {"swish", .real1 = real_swish},
    {"mish", .real1 = real_mish},
    {"softplus", .real1 = real_softplus, .range = {0, INFINITY}},
    {"softsign", .real1 = real_softsign, .range = {-1, 1}},
    {"gelu", .real1 = real_gelu},
    {"maximum", .real2 = real_maximum, .complex2 = complex_maximum},
    {"minimum", .real2 = real_minimum, .complex2 = complex_minimum},
    {"clip", .real3 = real_clip, .complex3 = complex_clip},
    {"conj", .real1 = mpfr_set, .complex1 = mpc_conj},
    {"real", .real1 = mpfr_set, .complex1 = complex_real},
    {"imag", .real1 = real_zero, .complex1 = complex_imag},
    {"astype", .real1 = mpfr_set, .complex1 = mpc_set},
    {"copy", .real1 = mpfr_set, .complex1 = mpc_set},
};

const Reference *reference_find(const char *name) {
    for (int i = 0; i < COUNT_OF(references); i++)
        if (strcmp(references[i].name, name) == 0)
            return &references[i];
    return NULL;
}
