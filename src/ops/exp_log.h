/* Exponentials, logarithms and the functions made from them, for F32 and F64.
 *
 * The errors quoted beside the lowerings are in ULP: the worst of all float32 inputs for a unary
 * function, and otherwise the worst among samples. */
#ifndef LW_OPS_EXP_LOG_H
#define LW_OPS_EXP_LOG_H

#include "ops/math.h"

IrValue lower_exp(IrValue x);
IrValue lower_exp2(IrValue x);
IrValue lower_expm1(IrValue x);

IrValue lower_log(IrValue x);
IrValue lower_log2(IrValue x);
IrValue lower_log10(IrValue x);
IrValue lower_log1p(IrValue x);
IrValue lower_xlogy(IrValue x, IrValue y);

IrValue lower_pow(IrValue x, IrValue y);

IrValue lower_sinh(IrValue x);
IrValue lower_cosh(IrValue x);
IrValue lower_tanh(IrValue x);
IrValue lower_asinh(IrValue x);
IrValue lower_acosh(IrValue x);
IrValue lower_atanh(IrValue x);

IrValue lower_sigmoid(IrValue x);
IrValue lower_swish(IrValue x);
IrValue lower_mish(IrValue x);
IrValue lower_softplus(IrValue x);
IrValue lower_logaddexp(IrValue x, IrValue y);

/* ---- Parts for other lowerings ---- */

/* An exponential as step * (1 + excess), where the step is a power of 2^(1/8), rounded, and
 * |excess| < 0.045. Near x = 0 the step is 2^shift. */
typedef struct ExpParts {
    IrValue step, excess;
} ExpParts;

/* 2^shift * e^x, which the caller keeps among the normal numbers. A NaN gives a NaN excess. Before
 * it is rounded, the first is within 1 ULP, and the second within 0.1, at 5 more primitives. The
 * low part of x is NULL or below 2^-14. */
ExpParts exp_parts(IrValue x, int shift);
ExpParts exp_parts_precise(Pair x, int shift);

static inline IrValue exp_rounded(ExpParts parts) {
    return ir_mad(parts.step, parts.excess, parts.step);
}

/* e^x within 0.6 ULP, or 1 for a subnormal. Where the result is 0 or infinite, any low part will
 * do. */
IrValue exp_of_pair(Pair x);
/* e^x where x <= 0 or is NaN. */
IrValue exp_of_negative(IrValue x);

/* log(1 + x) where 0 <= x <= 1 or x is NaN. */
IrValue log1p_of_fraction(IrValue x);
/* log(high + low), where `high` is positive and normal, and `low` is within a few of its last
 * places. A NaN low part gives NaN. The top exponent field counts as one more binade. */
IrValue log_of_pair(Pair x);
/* log(x) for x >= 0, to 2^-30 or 2^-63 of its size. For 0, infinity and NaN the low part is open.
 */
Pair log_as_pair(IrValue x);

#endif
