/* The usual path subtracts a multiple of pi held in three parts. The cold path multiplies by just
 * those bits of 1/pi that matter at the angle's exponent, which leaves out the whole turns. */
#include "ops/angle.h"

#include "ops/bits.h"

#include "ops/coefficients/angle.inc"

/* The bits of some unit of angle over pi. */
typedef struct Unit {
    const Tables *high, *low; /* for F32 */
    const Tables *words;      /* for F64 */
} Unit;

static const Unit radian = {&radian_high, &radian_low, &radian_words};
static const Unit ln_2_unit = {&ln_2_high, &ln_2_low, &ln_2_words};

enum { WORD_BITS = 50, CHUNK_COUNT = 4 };

static Rounded count_steps(IrValue x, IrValue steps_per_unit, double lag) {
    if (lag == 0)
        return round_product(x, steps_per_unit, 0, 0);
    Rounded n = round_product(ir_mad(x, steps_per_unit, ir_like(x, lag)), NULL, 0, 0);
    return (Rounded){plus(n.value, -lag), n.bits};
}

static IrValue step_part(IrValue like, Grid grid, int index) {
    return ir_mul(number(like, &pi_parts, index), two_to_the(like, -grid.step_bits));
}

static Angle subtract_steps(IrValue x, Grid grid) {
    Rounded n = count_steps(x, ir_like(x, ldexp(M_1_PI, grid.step_bits)), grid.lag);
    IrValue exact = fma_negated(n.value, step_part(x, grid, 0), x);
    if (!is_f64(x)) {
        IrValue rest = fma_negated(n.value, step_part(x, grid, 1), exact);
        return (Angle){n.bits, {fma_negated(n.value, step_part(x, grid, 2), rest), NULL}};
    }
    Pair second = exact_product(n.value, ir_negate(step_part(x, grid, 1)));
    Pair rest = exact_ordered_sum(exact, second.high);
    rest.low = fma_negated(n.value, step_part(x, grid, 2), ir_add(rest.low, second.low));
    return (Angle){n.bits, rest};
}

/* In F64, where 106 bits of the factor serve 16 exponents, so the tables stay in registers. */
static Angle reduce_huge_f32(IrValue x, Grid grid, const Unit *unit) {
    IrValue wide = ir_convert(IR_RESIZE_FLOAT, x, IR_F64);
    IrValue group = ir_convert(IR_EXTEND, bits_right(x, mantissa_bits(x) + 4), IR_I64);
    IrValue high = table_entry(unit->high, group);
    wide = ir_mul(wide, two_to_the(wide, grid.step_bits));
    Rounded n = count_steps(wide, high, grid.lag);
    IrValue steps = ir_fma(wide, high, ir_negate(n.value));
    steps = ir_mad(wide, table_entry(unit->low, group), steps);
    IrValue rest = ir_mul(steps, step_part(steps, grid, 0));
    return (Angle){ir_convert(IR_NARROW, n.bits, IR_I32),
                   {ir_convert(IR_RESIZE_FLOAT, rest, IR_F32), NULL}};
}

/* The fraction of 2^exponent turns of the unit, as the sum of chunks[j] 2^(-50 j). Each chunk is
 * below 1, and all but the last are multiples of 2^-50. The exponent is at least -50. */
static void cut_chunks(IrValue exponent, const Unit *unit, IrValue chunks[CHUNK_COUNT]) {
    IrValue place = plus(exponent, WORD_BITS);
    IrValue word = bits_right(ir_mul_wide(place, ir_like(place, ceil(0x1p16 / WORD_BITS))), 16);
    IrValue scale = power_of_two(ir_sub(exponent, ir_mul_wide(word, ir_like(word, WORD_BITS))));
    IrValue shifted = ir_mul(table_entry(unit->words, word), scale);
    for (int j = 0; j < CHUNK_COUNT; j++) {
        IrValue fraction = ir_sub(shifted, ir_floor(shifted));
        shifted = ir_mul(table_entry(unit->words, plus(word, j + 1)), scale);
        chunks[j] = times_plus(ir_floor(shifted), ldexp(1, -WORD_BITS), fraction);
    }
}

/* x is an integer of 53 bits times a power of two. The leading products are split at multiples of
 * 2^-50, so that they add exactly however much of them cancels. */
static Angle reduce_huge_f64(IrValue x, Grid grid, const Unit *unit) {
    IrValue exponent = plus(bits_right(x, mantissa_bits(x)), -exponent_bias(x) - mantissa_bits(x));
    IrValue chunks[CHUNK_COUNT], m[CHUNK_COUNT] = {ir_mul(x, power_of_two(ir_negate(exponent)))};
    cut_chunks(exponent, unit, chunks);
    for (int j = 1; j < CHUNK_COUNT; j++)
        m[j] = times(m[j - 1], ldexp(1, -WORD_BITS));

    IrValue first = ir_fma(m[0], chunks[0], ir_negate(ir_round(ir_mul(m[0], chunks[0]))));
    IrValue second = round_product(m[1], chunks[1], WORD_BITS - 3, 0).value;
    IrValue second_rest = ir_fma(m[1], chunks[1], ir_negate(second));
    IrValue leading = ir_add(first, plus(second, -4)); /* less four turns, to fit 53 bits */
    Rounded n = round_product(leading, NULL, grid.step_bits + 1, 0);

    Pair upper = exact_ordered_sum(ir_sub(leading, n.value), second_rest);
    Pair third = exact_product(m[2], chunks[2]);
    Pair turns = exact_sum(upper.high, third.high);
    turns.low = ir_add(ir_add(turns.low, upper.low), ir_mad(m[3], chunks[3], third.low));

    const Grid whole_turn = {.step_bits = -1};
    Pair rest = exact_product(turns.high, step_part(x, whole_turn, 0));
    rest.low = ir_mad(turns.high, step_part(x, whole_turn, 1), rest.low);
    rest.low = ir_mad(turns.low, step_part(x, whole_turn, 0), rest.low);
    return (Angle){n.bits, rest};
}

static Angle with_huge(Angle usual, IrValue x, Grid grid, const Unit *unit) {
    Angle huge = is_f64(x) ? reduce_huge_f64(x, grid, unit) : reduce_huge_f32(x, grid, unit);
    IrValue rare[] = {huge.steps, huge.rest.high, huge.rest.low};
    IrValue values[] = {usual.steps, usual.rest.high, usual.rest.low};
    ir_select_cold_all(is_above(x, grid.limit), rare, values, is_f64(x) ? 3 : 2);
    return (Angle){values[0], {values[1], values[2]}};
}

Angle reduce_angle(IrValue x, Grid grid) {
    return with_huge(subtract_steps(x, grid), x, grid, &radian);
}

Angle reduce_ln_2_multiple(IrValue x, Grid grid) {
    Pair radians = exact_product(x, number(x, &ln_2, 0));
    Angle usual = subtract_steps(radians.high, grid);
    IrValue low = ir_mad(x, number(x, &ln_2, 1), radians.low);
    usual.rest.high = ir_add(usual.rest.high, low);
    return with_huge(usual, x, grid, &ln_2_unit);
}
