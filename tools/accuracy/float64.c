/* The unary functions in float64, over arrays, for screening every float32. */
#include <math.h>
#include <string.h>

#include "reference.h"

/* glibc has vector forms of these, but declares them only under -ffast-math. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#if __GLIBC_PREREQ(2, 35)
__attribute__((simd("notinbranch"))) double acos(double), acosh(double), asin(double),
    asinh(double), atan(double), atanh(double), cbrt(double), cos(double), cosh(double),
    erf(double), erfc(double), exp(double), exp2(double), expm1(double), log(double), log10(double),
    log1p(double), log2(double), sin(double), sinh(double), tan(double), tanh(double);
#endif
#endif

/* Past these limits nothing changes in float32, and the vector functions would turn slow. */
static inline double limited(double x, double limit) {
    return x < -limit ? -limit : x > limit ? limit : x;
}

static inline double softplus(double x) {
    return (x > 0 ? x : 0) + log1p(exp(-fabs(limited(x, 300))));
}

static inline double sigmoid(double x) {
    return 1 / (1 + exp(-limited(x, 300)));
}

#define FUNCTIONS(F)                                                                               \
    F(negative, -x)                                                                                \
    F(positive, x)                                                                                 \
    F(abs, fabs(x))                                                                                \
    F(sign, x == 0 ? 0 : isnan(x) ? x : copysign(1, x))                                            \
    F(square, x *x)                                                                                \
    F(reciprocal, 1 / x)                                                                           \
    F(ceil, ceil(x))                                                                               \
    F(floor, floor(x))                                                                             \
    F(trunc, trunc(x))                                                                             \
    F(round, rint(x))                                                                              \
    F(sqrt, sqrt(x))                                                                               \
    F(rsqrt, 1 / sqrt(x))                                                                          \
    F(cbrt, cbrt(x))                                                                               \
    F(exp, exp(x))                                                                                 \
    F(exp2, exp2(x))                                                                               \
    F(expm1, expm1(x))                                                                             \
    F(log, log(x))                                                                                 \
    F(log2, log2(x))                                                                               \
    F(log10, log10(x))                                                                             \
    F(log1p, log1p(x))                                                                             \
    F(erf, erf(x))                                                                                 \
    F(erfc, erfc(x))                                                                               \
    F(sin, sin(x))                                                                                 \
    F(cos, cos(x))                                                                                 \
    F(tan, tan(x))                                                                                 \
    F(asin, asin(x))                                                                               \
    F(acos, acos(x))                                                                               \
    F(atan, atan(x))                                                                               \
    F(sinh, sinh(x))                                                                               \
    F(cosh, cosh(x))                                                                               \
    F(tanh, tanh(x))                                                                               \
    F(asinh, asinh(x))                                                                             \
    F(acosh, acosh(x))                                                                             \
    F(atanh, atanh(x))                                                                             \
    F(relu, x <= 0 ? 0 : x)                                                                        \
    F(sigmoid, sigmoid(x))                                                                         \
    F(swish, sigmoid(x) * x)                                                                       \
    F(mish, tanh(softplus(limited(x, 300))) * x)                                                   \
    F(softplus, softplus(x))                                                                       \
    F(softsign, x / (1 + fabs(x)))                                                                 \
    F(gelu, erfc(limited(x, 25) * -M_SQRT1_2) * x / 2)                                             \
    F(conj, x)                                                                                     \
    F(real, x)                                                                                     \
    F(imag, ((void)x, 0))                                                                          \
    F(astype, x)                                                                                   \
    F(copy, x)

#define DEFINE(name, formula)                                                                      \
    static void array_##name(double *values, int count) {                                          \
        for (int i = 0; i < count; i++) {                                                          \
            double x = values[i];                                                                  \
            values[i] = (formula);                                                                 \
        }                                                                                          \
    }
FUNCTIONS(DEFINE)

#define ROW(name, formula) {#name, array_##name},
static const struct {
    const char *name;
    ArrayFunction *function;
} functions[] = {FUNCTIONS(ROW)};

ArrayFunction *float64_find(const char *name) {
    for (int i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return functions[i].function;
    return NULL;
}
