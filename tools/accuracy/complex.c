/* Complex functions that MPC lacks or is slow at, for finite arguments. */
#include "reference.h"

int complex_abs(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    mpfr_set_zero(mpc_imagref(result), 1);
    return MPC_INEX(mpc_abs(mpc_realref(result), x, MPC_RND_RE(rounding)), 0);
}

int complex_real(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    return mpc_set_fr(result, mpc_realref(x), rounding);
}

int complex_imag(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    return mpc_set_fr(result, mpc_imagref(x), rounding);
}

int complex_sign(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    MPFR_DECL_INIT(norm, WORKING_PRECISION);
    mpc_abs(norm, x, MPFR_RNDN);
    return mpfr_zero_p(norm) ? mpc_set(result, x, rounding) : mpc_div_fr(result, x, norm, rounding);
}

int complex_reciprocal(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    return mpc_ui_div(result, 1, x, rounding);
}

int complex_round(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    mpfr_rint_roundeven(mpc_realref(result), mpc_realref(x), MPC_RND_RE(rounding));
    mpfr_rint_roundeven(mpc_imagref(result), mpc_imagref(x), MPC_RND_IM(rounding));
    return 0;
}

int complex_exp2(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    /* The angle needs every bit down to the units of the largest float64, and then its own. */
    MPFR_DECL_INIT(angle, 1024 + WORKING_PRECISION);
    MPFR_DECL_INIT(size, WORKING_PRECISION);
    mpfr_const_log2(angle, MPFR_RNDN);
    mpfr_mul(angle, angle, mpc_imagref(x), MPFR_RNDN);
    mpfr_exp2(size, mpc_realref(x), MPFR_RNDZ);
    mpfr_sin_cos(mpc_imagref(result), mpc_realref(result), angle, MPFR_RNDN);
    return mpc_mul_fr(result, result, size, rounding);
}

/* expm1(a) cos b - 2 sin(b/2)^2 + i exp(a) sin b */
int complex_expm1(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    MPFR_DECL_INIT(sine, WORKING_PRECISION);
    MPFR_DECL_INIT(cosine, WORKING_PRECISION);
    MPFR_DECL_INIT(t, WORKING_PRECISION);
    mpfr_sin_cos(sine, cosine, mpc_imagref(x), MPFR_RNDN);
    mpfr_exp(t, mpc_realref(x), MPFR_RNDZ);
    mpfr_mul(mpc_imagref(result), t, sine, MPC_RND_IM(rounding));

    mpfr_div_2ui(sine, mpc_imagref(x), 1, MPFR_RNDN);
    mpfr_sin(sine, sine, MPFR_RNDN);
    mpfr_sqr(sine, sine, MPFR_RNDN);
    mpfr_mul_2ui(sine, sine, 1, MPFR_RNDN);
    mpfr_expm1(t, mpc_realref(x), MPFR_RNDZ);
    mpfr_fms(mpc_realref(result), t, cosine, sine, MPC_RND_RE(rounding));
    return 0;
}

/* log|x| + i arg(x), right by norm, where mpc_log is slow to round each part correctly. */
static int log_by_norm(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    MPFR_DECL_INIT(norm, 2 * WORKING_PRECISION);
    mpc_abs(norm, x, MPFR_RNDN);
    mpc_arg(mpc_imagref(result), x, MPC_RND_IM(rounding));
    mpfr_log(mpc_realref(result), norm, MPC_RND_RE(rounding));
    return 0;
}

static int log_to_base(mpc_ptr result, mpc_srcptr x, unsigned base, mpc_rnd_t rounding) {
    MPFR_DECL_INIT(divisor, WORKING_PRECISION);
    mpfr_log_ui(divisor, base, MPFR_RNDN);
    log_by_norm(result, x, rounding);
    return mpc_div_fr(result, result, divisor, rounding);
}

int complex_log2(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    return log_to_base(result, x, 2, rounding);
}

int complex_log10(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    return log_to_base(result, x, 10, rounding);
}

int complex_log1p(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding) {
    MPFR_DECL_INIT(norm, WORKING_PRECISION);
    mpc_abs(norm, x, MPFR_RNDN);
    if (mpfr_cmp_ui_2exp(norm, 1, -WORKING_PRECISION) < 0)
        return mpc_set(result, x, rounding);
    mpc_t sum;
    mpc_init2(sum, 2 * WORKING_PRECISION);
    mpc_add_ui(sum, x, 1, rounding);
    int inexact = log_by_norm(result, sum, rounding);
    mpc_clear(sum);
    return inexact;
}

int complex_pow(mpc_ptr result, mpc_srcptr x, mpc_srcptr y, mpc_rnd_t rounding) {
    if (mpc_cmp_si(x, 0) == 0)
        return mpc_pow(result, x, y, rounding);
    mpc_t t;
    mpc_init2(t, WORKING_PRECISION);
    log_by_norm(t, x, rounding);
    mpc_mul(t, t, y, rounding);
    int inexact = mpc_exp(result, t, rounding);
    mpc_clear(t);
    return inexact;
}

/* Complex numbers order by their real parts, and then by their imaginary parts. */
static bool comes_before(mpc_srcptr x, mpc_srcptr y) {
    int order = mpc_cmp(x, y);
    return (MPC_INEX_RE(order) ? MPC_INEX_RE(order) : MPC_INEX_IM(order)) < 0;
}

int complex_maximum(mpc_ptr result, mpc_srcptr x, mpc_srcptr y, mpc_rnd_t rounding) {
    return mpc_set(result, comes_before(x, y) ? y : x, rounding);
}

int complex_minimum(mpc_ptr result, mpc_srcptr x, mpc_srcptr y, mpc_rnd_t rounding) {
    return mpc_set(result, comes_before(y, x) ? y : x, rounding);
}

int complex_clip(mpc_ptr result, mpc_srcptr x, mpc_srcptr low, mpc_srcptr high,
                 mpc_rnd_t rounding) {
    return complex_minimum(result, comes_before(x, low) ? low : x, high, rounding);
}
