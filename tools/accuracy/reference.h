/* What each operator should give, from MPFR, MPC and the C library. */
#ifndef ACCURACY_REFERENCE_H
#define ACCURACY_REFERENCE_H

#include <complex.h>
#include <stdint.h>

#include <mpc.h>
#include <mpfr.h>

#include "format.h"

typedef long double complex Wide;

/* re + im * I would spoil infinities and signed zeros. */
static inline Wide make_wide(long double re, long double im) {
    union {
        long double parts[2];
        Wide whole;
    } number = {{re, im}};
    return number.whole;
}

enum {
    /* A result that the format can hold must be exact. */
    EXACT_IF_POSSIBLE = 1,
    /* Errors count in ULPs of the largest of the result and the inputs. */
    SCALED_BY_INPUTS = 2,
    /* The complex error is divided by 1 + |y log x|. */
    SCALED_BY_POWER = 4,
    /* The period divides 2 pi. */
    PERIODIC = 8,
    /* The result is the format's next number, so no real function describes it. */
    STEPS = 16,
    /* A whole number halfway between two of the format may round to either. */
    OPEN_TIES = 32
};

typedef struct Reference {
    const char *name;
    /* The one for the operator's arity, in each group. */
    int (*real1)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    int (*real2)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    int (*real3)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    int (*complex1)(mpc_ptr, mpc_srcptr, mpc_rnd_t);
    int (*complex2)(mpc_ptr, mpc_srcptr, mpc_srcptr, mpc_rnd_t);
    int (*complex3)(mpc_ptr, mpc_srcptr, mpc_srcptr, mpc_srcptr, mpc_rnd_t);
    /* For the functions of C11 Annex G. It defines their special values, and stands in for MPC at
     * arguments so large or small that MPC would take milliseconds. */
    Wide (*annex_g)(Wide);
    /* The real function's range; both zero if it has no limits. */
    double range[2];
    unsigned flags;
} Reference;

/* NULL if the operator has none. */
const Reference *reference_find(const char *name);

/* The functions that MPFR and MPC lack. */
typedef int RealUnary(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);
typedef int RealBinary(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding);
typedef int ComplexUnary(mpc_ptr result, mpc_srcptr x, mpc_rnd_t rounding);
typedef int ComplexBinary(mpc_ptr result, mpc_srcptr x, mpc_srcptr y, mpc_rnd_t rounding);

RealUnary real_zero, real_sign, real_reciprocal, real_rsqrt, real_relu, real_sigmoid, real_swish,
    real_mish, real_softplus, real_softsign, real_gelu;
RealBinary real_floor_divide, real_remainder, real_logaddexp, real_xlogy, real_prelu, real_maximum,
    real_minimum;
int real_clip(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr low, mpfr_srcptr high,
              mpfr_rnd_t rounding);

ComplexUnary complex_abs, complex_real, complex_imag, complex_sign, complex_reciprocal,
    complex_round, complex_exp2, complex_expm1, complex_log2, complex_log10, complex_log1p;
ComplexBinary complex_pow, complex_maximum, complex_minimum;
int complex_clip(mpc_ptr result, mpc_srcptr x, mpc_srcptr low, mpc_srcptr high, mpc_rnd_t rounding);

/* Bits for the steps of those functions, which leaves them room to cancel. */
enum { WORKING_PRECISION = 120 };

/* A unary function in float64, which replaces an array's values. NULL if the operator has none. */
typedef void ArrayFunction(double *values, int count);
ArrayFunction *float64_find(const char *name);

#endif
