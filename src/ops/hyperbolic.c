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
 * Worst error: 1.34 at 1.44280279 in float32, 0.74 at 0x1.c2cd4a9fa10f6p-1 in float64. */
IrValue lower_sinh(IrValue x) {
    IrValue a = ir_abs(x);
    IrValue square = series_square(a);
    IrValue small = ir_mad(ir_mul(square, polynomial(square, &sinh_series)), a, a);
    return with_sign_of(ir_select(is_below(a, 1), small, half_sum_of_exponentials(a, -1)), x);
}

/* Worst error: 1.23 at 0.982570291 in float32, 0.88 at -0x1.6fc6f04eaed7p-20 in float64. */
IrValue lower_cosh(IrValue x) {
    return half_sum_of_exponentials(ir_abs(x), 1);
}

/* With a = n log(2) / 2 + r, the addition formula gives (p + q t) / (q + p t), where p and q are
 * 2^n - 1 and 2^n + 1, and t = tanh(r). Where they are rounded, p and q still differ by 2, so the
 * numerator never exceeds the denominator. The tighter bound of float64 takes the low part of
 * log(2), and a Newton step that removes the rounding of numerator and denominator.
 * Worst error: 2.50 at 4.50594473 in float32, 1.40 at 0x1.63c181715c11fp-3 in float64. */
IrValue lower_tanh(IrValue x) {
    IrValue a = at_most(ir_abs(x), is_f64(x) ? 20 : 10);
    Rounded n = round_product(a, number(a, &half_ln_2_inverse, 0), 0, exponent_bias(a));
    IrValue r = fma_negated(n.value, number(a, &half_ln_2, 0), a);
    IrValue square = series_square(r);
    IrValue series = ir_mul(square, polynomial(square, &tanh_series));
    IrValue power = ir_as_float(bits_left(n.bits, mantissa_bits(a)));
    IrValue q = plus(power, 1);
    if (!is_f64(x)) {
        IrValue p = plus(power, -1);
        IrValue t = ir_mad(series, r, r);
        return with_sign_of(ir_div(ir_mad(q, t, p), ir_mad(p, t, q)), x);
    }
    IrValue p = plus(q, -2);
    IrValue t = ir_add(r, mad_negated(n.value, number(a, &half_ln_2, 1), ir_mul(series, r)));
    IrValue inverse = ir_div(ir_like(a, 1), ir_mad(p, t, q));
    IrValue y = ir_mul(ir_mad(q, t, p), inverse);
    IrValue residual = mad_negated(ir_mul(t, y), p, ir_fma(t, q, fma_negated(y, q, p)));
    return with_sign_of(ir_mad(residual, inverse, y), x);
}

/* log(a + root), where the root is that of a^2 + 1 or a^2 - 1, and its square falls short of that
 * by `residual`. The root's error is residual / (2 root), for which a rough reciprocal will do:
 * negating the bits gives one that is within an eighth, and exact at 1. */
static IrValue log_of_root_sum(IrValue a, Pair sum, IrValue root, IrValue residual) {
    IrValue bits_of_half = ir_add(ir_as_integer(ir_like(a, 0.5)), ir_as_integer(ir_like(a, 1)));
    IrValue half_inverse = ir_as_float(ir_sub(bits_of_half, ir_as_integer(root)));
    IrValue parts[] = {sum.high, ir_mad(residual, half_inverse, sum.low)};
    /* Where a^2 may overflow, the sum is 2a. Doubling in the exponent field keeps it in range. */
    IrValue huge[] = {add_to_exponent(a, ir_like(ir_as_integer(a), 1)), ir_like(a, 0)};
    ir_select_cold_all(is_above(a, 0x1p60), huge, parts, 2);
    return ir_select(is_below(a, INFINITY), log_of_pair((Pair){parts[0], parts[1]}), a);
}

/* Worst error: 1.33 at 0.353722721 in float32, 1.06 at -0x1.0299633ab2f84p-2 in float64. */
IrValue lower_asinh(IrValue x) {
    IrValue a = ir_abs(x);
    IrValue root = ir_sqrt(ir_mad(a, a, ir_like(a, 1)));
    IrValue residual = ir_fma(a, a, fma_negated(root, root, ir_like(a, 1)));
    return with_sign_of(log_of_root_sum(a, exact_ordered_sum(root, a), root, residual), x);
}

/* Below 1 the root is NaN, which the low part passes on.
 * Worst error: 1.37 at 1.0265975 in float32, 1.27 at 0x1.07f7ce0a25742p+0 in float64. */
IrValue lower_acosh(IrValue x) {
    IrValue a = at_least(x, 0);
    IrValue square = ir_fma(a, a, ir_like(a, -1));
    IrValue root = ir_sqrt(square);
    return log_of_root_sum(a, exact_ordered_sum(a, root), root, fma_negated(root, root, square));
}

/* Half the logarithm of (1 + a) / (1 - a), as a pair whose low part comes from the remainder.
 * Worst error: 1.43 at 0.111305721 in float32, 1.23 at 0x1.f599673d33fcp-4 in float64. */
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
