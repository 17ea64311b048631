/* Real functions that MPFR lacks, or defines otherwise at special values. */
#include "reference.h"

#define TEMPORARY(name) MPFR_DECL_INIT(name, WORKING_PRECISION)

static const mpfr_rnd_t nearest = MPFR_RNDN;

static int set_nan(mpfr_ptr result) {
    mpfr_set_nan(result);
    return 0;
}

int real_zero(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    (void)x;
    return mpfr_set_d(result, 0, rounding);
}

int real_sign(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    return mpfr_nan_p(x) ? set_nan(result) : mpfr_set_d(result, mpfr_sgn(x), rounding);
}

int real_reciprocal(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    return mpfr_ui_div(result, 1, x, rounding);
}

/* IEEE 754 has rsqrt(-0) = -inf, where MPFR has +inf. */
int real_rsqrt(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    return mpfr_zero_p(x) ? real_reciprocal(result, x, rounding)
                          : mpfr_rec_sqrt(result, x, rounding);
}

static bool signs_differ(mpfr_srcptr x, mpfr_srcptr y) {
    return !mpfr_signbit(x) != !mpfr_signbit(y);
}

/* NumPy derives this from the remainder, so an infinite x gives NaN unless y is zero. */
int real_floor_divide(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding) {
    if (mpfr_inf_p(x) && !mpfr_zero_p(y))
        return set_nan(result);
    if (mpfr_regular_p(x) && mpfr_inf_p(y) && signs_differ(x, y))
        return mpfr_set_si(result, -1, rounding);
    TEMPORARY(quotient);
    mpfr_div(quotient, x, y, MPFR_RNDD);
    return mpfr_rint_floor(result, quotient, rounding);
}

int real_remainder(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding) {
    TEMPORARY(rest);
    mpfr_fmod(rest, x, y, nearest);
    if (!mpfr_zero_p(rest) && signs_differ(rest, y))
        return mpfr_add(result, rest, y, rounding);
    return mpfr_copysign(result, rest, y, rounding);
}

int real_maximum(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding) {
    return mpfr_unordered_p(x, y) ? set_nan(result) : mpfr_max(result, x, y, rounding);
}

int real_minimum(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding) {
    return mpfr_unordered_p(x, y) ? set_nan(result) : mpfr_min(result, x, y, rounding);
}

int real_clip(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr low, mpfr_srcptr high,
              mpfr_rnd_t rounding) {
    real_maximum(result, x, low, rounding);
    return real_minimum(result, result, high, rounding);
}

int real_logaddexp(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding) {
    TEMPORARY(larger);
    TEMPORARY(t);
    real_maximum(larger, x, y, nearest);
    if (!mpfr_number_p(larger))
        return mpfr_set(result, larger, rounding);
    mpfr_min(t, x, y, nearest);
    mpfr_sub(t, t, larger, nearest);
    mpfr_exp(t, t, nearest);
    mpfr_log1p(t, t, nearest);
    return mpfr_add(result, larger, t, rounding);
}

int real_xlogy(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding) {
    if (mpfr_zero_p(x) && !mpfr_nan_p(y))
        return real_zero(result, x, rounding);
    TEMPORARY(logarithm);
    mpfr_log(logarithm, y, nearest);
    return mpfr_mul(result, x, logarithm, rounding);
}

int real_relu(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    real_zero(result, x, rounding);
    return real_maximum(result, result, x, rounding);
}

int real_prelu(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding) {
    return mpfr_sgn(x) > 0 ? mpfr_set(result, x, rounding) : mpfr_mul(result, x, y, rounding);
}

int real_sigmoid(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    TEMPORARY(t);
    mpfr_neg(t, x, nearest);
    mpfr_exp(t, t, nearest);
    mpfr_add_ui(t, t, 1, nearest);
    return real_reciprocal(result, t, rounding);
}

int real_softplus(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    real_zero(result, x, rounding);
    return real_logaddexp(result, result, x, rounding);
}

int real_softsign(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    if (mpfr_inf_p(x))
        return real_sign(result, x, rounding);
    TEMPORARY(t);
    mpfr_abs(t, x, nearest);
    mpfr_add_ui(t, t, 1, nearest);
    return mpfr_div(result, x, t, rounding);
}

/* x times a gate that closes so fast that the product tends to -0 at -inf. */
static int gated(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr gate, mpfr_rnd_t rounding) {
    return mpfr_zero_p(gate) ? mpfr_set_d(result, -0.0, rounding)
                             : mpfr_mul(result, x, gate, rounding);
}

int real_swish(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    TEMPORARY(gate);
    real_sigmoid(gate, x, nearest);
    return gated(result, x, gate, rounding);
}

int real_mish(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    TEMPORARY(gate);
    real_softplus(gate, x, nearest);
    mpfr_tanh(gate, gate, nearest);
    return gated(result, x, gate, rounding);
}

int real_gelu(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    TEMPORARY(t);
    MPFR_DECL_INIT(gate, 64);
    mpfr_sqrt_ui(t, 2, nearest);
    mpfr_div(t, x, t, nearest);
    mpfr_neg(t, t, nearest);
    mpfr_erfc(gate, t, nearest);
    mpfr_div_2ui(gate, gate, 1, nearest);
    return gated(result, x, gate, rounding);
}
