/* log(x) = e log(2) + log(m), where x = 2^e m and m is between about 0.71 and 1.42.
 *
 * For float32, one polynomial covers log(m). For float64, and for the extra bits that pow needs,
 * a table gives a number c near 1 / m and so short that r = c m - 1 is exact. Then
 * log(m) = log(1 + r) - log(c), and around m = 1, c is 1. */
#include <math.h>

#include "ops/exp_log.h"

#include "ops/coefficients/log.inc"

typedef struct Split {
    IrValue mantissa, exponent;
    IrValue offset; /* the bits of x less those of the lowest mantissa */
} Split;

/* e, in the place of the exponent field. */
static IrValue exponent_field(IrValue offset) {
    return ir_and(offset, ir_bits_like(offset, UINT64_MAX << mantissa_bits(offset)));
}

static IrValue exponent_of(IrValue offset) {
    if (!is_f64(offset)) {
        IrValue exponent = ir_shift_right_signed(offset, ir_like(offset, mantissa_bits(offset)));
        return ir_convert(IR_TO_FLOAT, exponent, IR_F32);
    }
    /* Few instruction sets convert 64-bit integers, so these 12 bits go into a mantissa. */
    IrValue large = ir_like(ir_as_float(offset), 0x1p52 + 2048);
    return ir_sub(ir_as_float(ir_xor(bits_right(offset, 52), ir_as_integer(large))), large);
}

static Split split_normal(IrValue x) {
    IrValue bits = ir_as_integer(x);
    IrValue offset = ir_sub(bits, ir_as_integer(number(x, &log_lowest_mantissa, 0)));
    return (Split){ir_as_float(ir_sub(bits, exponent_field(offset))), exponent_of(offset), offset};
}

/* Where the logarithm is not finite, the exponent is its value. */
static Split split(IrValue x) {
    Split usual = split_normal(x);
    IrValue values[] = {usual.mantissa, ir_select(is_below(x, INFINITY), usual.exponent, x),
                        usual.offset};
    Split scaled = split_normal(times(x, 0x1p60));
    IrValue special = ir_select(is_below(x, 0), ir_like(x, NAN), ir_like(x, -INFINITY));
    IrValue rare[] = {scaled.mantissa,
                      ir_select(is_above(x, 0), plus(scaled.exponent, -60), special),
                      scaled.offset};
    ir_select_cold_all(is_below(x, ldexp(1, 1 - exponent_bias(x))), rare, values, 3);
    return (Split){values[0], values[1], values[2]};
}

/* The logarithm is base.high + base.low + log(1 + r). The first is exact, and is a multiple of the
 * last place of r. Both parts of log(2) are positive, so an infinite exponent passes through. */
typedef struct Reduced {
    Pair base;
    IrValue r, c;
} Reduced;

static Reduced reduce(Split x) {
    IrValue m = x.mantissa;
    IrValue index = bits_right(x.offset, mantissa_bits(m) - (is_f64(m) ? 4 : 3));
    IrValue c = table_entry(&log_inverses, index);
    IrValue high = ir_mad(x.exponent, number(m, &ln_2, 0), table_entry(&log_highs, index));
    IrValue low = ir_mad(x.exponent, number(m, &ln_2, 1), table_entry(&log_lows, index));
    return (Reduced){{high, low}, ir_fma(m, c, ir_like(m, -1)), c};
}

/* log(1 + r) - r + addend */
static IrValue log_tail(IrValue r, IrValue addend) {
    return ir_mad(ir_mul(r, r), polynomial(r, &log_series), addend);
}

/* Worst error: 1.09 at 0x1.42161ap+0 in float32, 0.99 at 0x1.0810fbb97ff9ep+0 in float64. */
IrValue lower_log(IrValue x) {
    Split parts = split(x);
    if (!is_f64(x)) {
        IrValue r = plus(parts.mantissa, -1);
        return ir_mad(parts.exponent, number(x, &rounded_ln_2, 0), log_tail(r, r));
    }
    Reduced y = reduce(parts);
    return ir_add(y.base.high, ir_add(y.r, log_tail(y.r, y.base.low)));
}

/* The natural logarithm times a constant in two positive parts. What is rounded before the last
 * step is small beside any whole result, so those are exact. */
static IrValue scaled_log(Split x, const Numbers *factor) {
    Reduced y = reduce(x);
    IrValue high = number(y.r, factor, 0);
    IrValue sum = ir_mul(log_tail(y.r, y.base.low), high);
    sum = ir_mad(ir_add(y.base.high, y.r), number(y.r, factor, 1), sum);
    return ir_fma(y.base.high, high, ir_fma(y.r, high, sum));
}

/* Worst error: 1.74 at 0x1.68b0acp+0 in float32, 1.00 at 0x1.0a66c4b4175b2p+0 in float64. */
IrValue lower_log2(IrValue x) {
    Split parts = split(x);
    if (is_f64(x))
        return scaled_log(parts, &log2_e);
    IrValue r = plus(parts.mantissa, -1);
    return ir_mad(r, polynomial(r, &log2_series), parts.exponent);
}

/* Worst error: 1.73 at 0x1.fb9a26p-1 in float32, 1.01 at 0x1.0877183bd89cp+0 in float64. */
IrValue lower_log10(IrValue x) {
    Split parts = split(x);
    if (is_f64(x))
        return scaled_log(parts, &log10_e);
    IrValue r = plus(parts.mantissa, -1);
    IrValue low = ir_mul(parts.exponent, number(x, &log10_2, 1));
    return ir_mad(parts.exponent, number(x, &log10_2, 0),
                  ir_fma(r, polynomial(r, &log10_series), low));
}

IrValue log_of_pair(Pair x) {
    Split parts = split_normal(x.high);
    /* 2^-e, or 0 where that is too small to be normal, and the low part too small to matter. */
    IrValue one = ir_as_integer(ir_like(x.high, 1));
    IrValue scale = at_least(ir_as_float(ir_sub(one, exponent_field(parts.offset))), 0);
    IrValue low = ir_mul(x.low, scale);
    if (!is_f64(low)) {
        IrValue r = plus(parts.mantissa, -1);
        IrValue sum = ir_add(r, log_tail(ir_add(r, low), low));
        return ir_mad(parts.exponent, number(r, &rounded_ln_2, 0), sum);
    }
    Reduced y = reduce(parts);
    IrValue tail = log_tail(ir_mad(low, y.c, y.r), ir_mad(low, y.c, y.base.low));
    return ir_add(y.base.high, ir_add(y.r, tail));
}

Pair log_as_pair(IrValue x) {
    Split parts = split(x);
    Reduced y = reduce(parts);
    IrValue r = y.r;
    IrValue minus_half_r = times(r, -0.5);
    IrValue quadratic = ir_fma(minus_half_r, r, r);
    IrValue quadratic_low = ir_fma(minus_half_r, r, ir_sub(r, quadratic));
    Pair sum = exact_ordered_sum(y.base.high, quadratic);
    IrValue low = ir_add(ir_add(y.base.low, quadratic_low), sum.low);
    low = ir_mad(ir_mul(ir_mul(r, r), r), polynomial(r, &log_cubic_series), low);
    sum = exact_ordered_sum(sum.high, low);
    return (Pair){ir_select(ir_equal(sum.high, sum.high), sum.high, parts.exponent), sum.low};
}

/* The logarithm of 1 + x as a pair. It is never above x, and taking the minimum with x also
 * settles -0, NaN and infinity, whose low part is NaN.
 * Worst error: 1.14 at 0x1.a5b0f8p-2 in float32, 0.95 at 0x1.0074067ceb79p-5 in float64. */
IrValue lower_log1p(IrValue x) {
    IrValue usual = ir_min(log_of_pair(exact_ordered_sum(ir_like(x, 1), x)), x);
    IrValue special = ir_select(is_below(x, -1), ir_like(x, NAN), ir_like(x, -INFINITY));
    return ir_select_cold(ir_less_equal(x, ir_like(x, -1)), special, usual);
}

/* Worst error: 1.86 at (0x1.a447d8p-2, 0x1.7c13a4p-1) in float32,
 * 1.57 at (0x1.9b7275790af24p+0, 0x1.f64ff0b00a5b6p-1) in float64. */
IrValue lower_xlogy(IrValue x, IrValue y) {
    IrValue vanishes = ir_and(is_exactly(x, 0), ir_equal(y, y));
    return ir_select(vanishes, ir_like(x, 0), ir_mul(x, lower_log(y)));
}
