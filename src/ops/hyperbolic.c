/* The hyperbolic functions from one exponential, and their inverses from the logarithm of a
 * pair. */
#include <math.h>

#include "ops/exp_log.h"

#include "ops/coefficients/hyperbolic.inc"

/* (e^a + sign e^-a) / 2, for a >= 0. It works on an eighth of e^a, which cannot overflow, and adds
 * the small terms together before it rounds the large one. */
static IrValue half_sum_of_exponentials(IrValue a, double sign) {
    a = at_most(a, is_f64(a) ? 710.6 : 89.6);
    ExpParts eighth = is_f64(a) ? exp_parts_precise((Pair){a, NULL}, -3) : exp_parts(a, -3);
    /* The bound keeps the quotient from being subnormal, which is slow on some CPUs. */
    IrValue inverse = ir_div(ir_like(a, sign / 64), at_most(exp_rounded(eighth), 0x1p60));
    return times(ir_add(eighth.step, ir_mad(eighth.step, eighth.excess, inverse)), 4);
}

/* Below 1, where the difference would cancel, a polynomial takes over.
 * Worst error: 1.29 at 0x1.716352p+0 in float32, 0.71 at -0x1.c2b64db5900bp-1 in float64. */
IrValue lower_sinh(IrValue x) {
    IrValue a = ir_abs(x);
    IrValue square = ir_mul(a, a);
    IrValue small = ir_mad(ir_mul(square, polynomial(square, &sinh_series)), a, a);
    return with_sign_of(ir_select(is_below(a, 1), small, half_sum_of_exponentials(a, -1)), x);
}

/* Worst error: 1.14 at 0x1.29d178p+6 in float32, 0.88 at -0x1.4f3ca1707e638p-23 in float64. */
IrValue lower_cosh(IrValue x) {
    return half_sum_of_exponentials(ir_abs(x), 1);
}

/* With a = n log(2) / 2 + r, the addition formula gives (p + q t) / (q + p t), where p and q are
 * 2^n - 1 and 2^n + 1, and t = tanh(r). The numerator never exceeds the denominator. */
static IrValue tanh_by_addition(IrValue a) {
    Rounded n = round_product(a, number(a, &half_ln_2_inverse, 0), 0, exponent_bias(a));
    IrValue r = fma_negated(n.value, number(a, &half_ln_2, 0), a);
    IrValue square = ir_mul(r, r);
    IrValue t = ir_mad(ir_mul(square, polynomial(square, &tanh_series)), r, r);
    IrValue power = ir_as_float(bits_left(n.bits, mantissa_bits(a)));
    IrValue p = plus(power, -1);
    IrValue q = plus(power, 1);
    return ir_div(ir_mad(q, t, p), ir_mad(p, t, q));
}

/* y = m / (2 - m), where m = 1 - e^(-2a) is a pair, and then one Newton step. That needs no second
 * division, since 1 / (2 - m) = (1 + y) / 2. */
static IrValue tanh_by_newton(IrValue a) {
    IrValue one = ir_like(a, 1);
    ExpParts e = exp_parts_precise((Pair){times(a, -2), NULL}, 0);
    IrValue complement = ir_sub(one, e.step);
    IrValue m = fma_negated(e.step, e.excess, complement);
    IrValue m_low = ir_add(fma_negated(e.step, e.excess, ir_sub(complement, m)),
                           ir_sub(ir_sub(one, complement), e.step));
    IrValue y = ir_div(m, ir_sub(ir_like(a, 2), m));
    IrValue residual = ir_mad(m_low, plus(y, 1), ir_fma(y, m, times_plus(y, -2, m)));
    return ir_mad(residual, times_plus(y, 0.5, ir_like(a, 0.5)), y);
}

/* Worst error: 2.46 at 0x1.20615p+2 in float32, 1.01 at 0x1.a650f0d48785cp-7 in float64. */
IrValue lower_tanh(IrValue x) {
    IrValue a = at_most(ir_abs(x), is_f64(x) ? 20 : 10);
    return with_sign_of(is_f64(x) ? tanh_by_newton(a) : tanh_by_addition(a), x);
}

/* From here up, a^2 + 1 and a^2 - 1 are as good as a^2, which may overflow. */
static const double huge = 0x1p28;

/* log(a + sqrt(a^2 + addend)), given the sum for min(a, huge). Doubling by the exponent field
 * cannot overflow. */
static IrValue log_of_root_sum(IrValue a, Pair sum) {
    IrValue doubled = add_to_exponent(a, ir_like(ir_as_integer(a), 1));
    IrValue logarithm =
        log_of_pair((Pair){ir_select(is_above(a, huge), doubled, sum.high), sum.low});
    return ir_select(is_below(a, INFINITY), logarithm, a);
}

/* Adds the error of the root, which is residual / (2 root). */
static Pair with_root_error(Pair sum, IrValue root, IrValue residual) {
    return (Pair){sum.high, times_plus(ir_div(residual, root), 0.5, sum.low)};
}

/* Worst error: 1.23 at 0x1.da49c4p-3 in float32, 1.03 at -0x1.f9570a99d1868p-6 in float64. */
IrValue lower_asinh(IrValue x) {
    IrValue a = at_most(ir_abs(x), huge);
    IrValue root = ir_sqrt(ir_mad(a, a, ir_like(a, 1)));
    IrValue residual = ir_fma(a, a, fma_negated(root, root, ir_like(a, 1)));
    Pair sum = with_root_error(exact_ordered_sum(root, a), root, residual);
    return with_sign_of(log_of_root_sum(ir_abs(x), sum), x);
}

/* Below 1 the root is NaN, which the low part passes on.
 * Worst error: 1.29 at 0x1.1e644p+0 in float32, 1.15 at 0x1.001fee169f667p+0 in float64. */
IrValue lower_acosh(IrValue x) {
    IrValue a = at_most(at_least(x, 0), huge);
    IrValue square = ir_fma(a, a, ir_like(a, -1));
    IrValue root = ir_sqrt(square);
    IrValue residual = fma_negated(root, root, square);
    Pair sum = with_root_error(exact_ordered_sum(a, root), at_least(root, 0x1p-60), residual);
    return log_of_root_sum(x, sum);
}

/* Half the logarithm of (1 + a) / (1 - a), as a pair whose low part comes from the remainder.
 * Worst error: 1.38 at 0x1.c9fa84p-4 in float32, 1.20 at -0x1.fcbd3ed793d9p-7 in float64. */
IrValue lower_atanh(IrValue x) {
    IrValue a = ir_abs(x);
    IrValue one = ir_like(a, 1);
    IrValue inverse = ir_div(one, ir_sub(one, a));
    IrValue ratio = ir_mad(a, inverse, inverse);
    IrValue remainder = ir_add(ir_fma(ratio, a, ir_sub(one, ratio)), a);
    /* For the last number below 1, 1 - ratio is rounded, and the right low part is this bound. */
    IrValue low = at_least(ir_mul(remainder, inverse), -1);
    IrValue usual = times(log_of_pair((Pair){ratio, low}), 0.5);
    IrValue special = ir_select(is_above(a, 1), ir_like(a, NAN), ir_like(a, INFINITY));
    return with_sign_of(ir_select_cold(ir_less_equal(one, a), special, usual), x);
}
