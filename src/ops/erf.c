/* erf, erfc and gelu, from polynomials in 16 pieces whose coefficients are looked up. */
#include "ops/erf.h"

#include "ops/bits.h"
#include "ops/exp_log.h"

/* A function of a, from 0 to the limit. The piece is the cell in which start + scale a falls, with
 * 2^cell_bits cells to a binade. */
typedef struct PieceList {
    int cell_bits, degree;
    double limit, start, scale;
    /* Each piece's anchor, then the coefficients of powers of a - anchor, from the lowest up. */
    const IrTable *tables;
} PieceList;

typedef struct Pieces {
    PieceList f32, f64;
} Pieces;

#include "ops/coefficients/erf.inc"

static const PieceList *pieces_for(IrValue like, const Pieces *pieces) {
    return is_f64(like) ? &pieces->f64 : &pieces->f32;
}

static IrValue limited_size(IrValue x, const Pieces *pieces) {
    return at_most(ir_abs(x), pieces_for(x, pieces)->limit);
}

static IrValue piecewise(IrValue a, const Pieces *pieces) {
    const PieceList *list = pieces_for(a, pieces);
    IrValue place = times_plus(a, list->scale, ir_like(a, list->start));
    IrValue piece = bits_right(place, mantissa_bits(a) - list->cell_bits);
    IrValue r = ir_sub(a, ir_lookup(&list->tables[0], piece));
    const IrTable *coefficients = list->tables + 1;
    IrValue sum = ir_lookup(&coefficients[list->degree], piece);
    for (int power = list->degree - 1; power >= 0; power--)
        sum = ir_mad(sum, r, ir_lookup(&coefficients[power], piece));
    return sum;
}

/* Worst error: 2.15 at 0x1.a94ee4p-12 in float32, 1.46 at -0x1.bb687a3161cf4p-25 in float64. */
IrValue lower_erf(IrValue x) {
    return with_sign_of(piecewise(limited_size(x, &erf_pieces), &erf_pieces), x);
}

/* Keeps the exponential normal, so that a subnormal result is rounded once, at the end. */
enum { HEADROOM = 64 };

/* 2^HEADROOM exp(-rate x^2) pieces(|x|), where the rate is a power of two. */
static IrValue gaussian_tail(IrValue x, double rate, const Pieces *pieces) {
    IrValue a = limited_size(x, pieces);
    ExpParts e = exp_parts_precise(exact_product(a, times(a, -rate)), HEADROOM);
    return exp_rounded((ExpParts){ir_mul(e.step, piecewise(a, pieces)), e.excess});
}

/* erfc(-a) = 2 - erfc(a).
 * Worst error: 3.32 at 0x1.6ff08cp+2 in float32, 2.27 at 0x1.5bc8a82305d22p+1 in float64. */
IrValue lower_erfc(IrValue x) {
    IrValue one = ir_like(x, 1);
    return ir_mad(gaussian_tail(x, 1, &scaled_erfc_pieces),
                  with_sign_of(two_to_the(x, -HEADROOM), x), ir_sub(one, with_sign_of(one, x)));
}

/* For float32 past the pieces. The factor beside the exponential is so near 1 that the square's
 * rounding error can just be added to it. */
static IrValue far_negative_gelu(IrValue x) {
    x = at_least(x, -14.5);
    Pair h = exact_product(x, times(x, -0.5));
    IrValue inverse = ir_div(ir_like(x, 1), h.high);
    IrValue excess = ir_mad(inverse, polynomial(inverse, &far_gelu_series), h.low);
    IrValue size = exp_rounded((ExpParts){exp_rounded(exp_parts(h.high, HEADROOM)), excess});
    return ir_mul(size, times(number(x, &normal_peak, 0), -ldexp(1, -HEADROOM)));
}

/* gelu(x) = max(x, 0) + gelu(-|x|). In float32 the pieces hold the normal distribution's tail
 * itself, and only x far below zero needs an exponential.
 * Worst error: 3.56 at -0x1.c85022p+2 in float32, 2.29 at -0x1.50fad32fe6223p-2 in float64. */
IrValue lower_gelu(IrValue x) {
    IrValue ramp = at_least(x, -0.0);
    if (is_f64(x))
        return times_plus(gaussian_tail(x, 0.5, &scaled_gelu_pieces), -ldexp(1, -HEADROOM), ramp);
    IrValue a = limited_size(x, &normal_tail_pieces);
    IrValue usual = mad_negated(a, piecewise(a, &normal_tail_pieces), ramp);
    return ir_select_cold(is_below(x, -normal_tail_pieces.f32.limit), far_negative_gelu(x), usual);
}
