/* Evaluates a reference at one input. */
#include <float.h>
#include <math.h>

#include "accuracy.h"

_Static_assert(LDBL_MANT_DIG >= 64, "exact values are held in long doubles");

enum { PRECISION = 64 };

static long double round_to_odd(mpfr_ptr value, int excess) {
    if (excess != 0 && mpfr_regular_p(value) && mpfr_min_prec(value) < PRECISION)
        (excess > 0 ? mpfr_nextbelow : mpfr_nextabove)(value);
    return mpfr_get_ld(value, MPFR_RNDN);
}

static long double real_oracle(const Subject *subject, const double *parts) {
    const Reference *reference = subject->reference;
    if (reference->flags & STEPS) {
        if (isunordered(parts[0], parts[1]))
            return NAN;
        return parts[0] == parts[1]
                   ? parts[1]
                   : format_next(subject->format, parts[0], parts[1] > parts[0] ? 1 : -1);
    }
    MPFR_DECL_INIT(x, DBL_MANT_DIG);
    MPFR_DECL_INIT(y, DBL_MANT_DIG);
    MPFR_DECL_INIT(z, DBL_MANT_DIG);
    MPFR_DECL_INIT(result, PRECISION);
    mpfr_ptr operands[] = {x, y, z};
    for (int i = 0; i < COUNT_OF(operands); i++) {
        mpfr_set_d(operands[i], parts[i], MPFR_RNDN);
        mpfr_setsign(operands[i], operands[i], signbit(parts[i]), MPFR_RNDN);
    }
    int excess = subject->arity == 1   ? reference->real1(result, x, MPFR_RNDN)
                 : subject->arity == 2 ? reference->real2(result, x, y, MPFR_RNDN)
                                       : reference->real3(result, x, y, z, MPFR_RNDN);
    return round_to_odd(result, excess);
}

static Wide complex_oracle(const Subject *subject, const double *parts) {
    const Reference *reference = subject->reference;
    mpc_t x[3], result;
    mpc_init2(result, PRECISION);
    for (int i = 0; i < subject->arity; i++) {
        mpc_init2(x[i], DBL_MANT_DIG);
        mpc_set_d_d(x[i], parts[2 * i], parts[2 * i + 1], MPC_RNDNN);
    }
    int excess = subject->arity == 1   ? reference->complex1(result, x[0], MPC_RNDNN)
                 : subject->arity == 2 ? reference->complex2(result, x[0], x[1], MPC_RNDNN)
                                       : reference->complex3(result, x[0], x[1], x[2], MPC_RNDNN);
    Wide exact = make_wide(round_to_odd(mpc_realref(result), MPC_INEX_RE(excess)),
                           round_to_odd(mpc_imagref(result), MPC_INEX_IM(excess)));
    for (int i = 0; i < subject->arity; i++)
        mpc_clear(x[i]);
    mpc_clear(result);
    return exact;
}

static bool is_quick_for_mpc(double part) {
    return fabs(part) >= 0x1p-30 && fabs(part) <= 100;
}

Oracle find_exact(const Subject *subject, const Input *input, Wide *exact) {
    const double *parts = input->parts;
    if (subject->format->parts == 1) {
        *exact = make_wide(real_oracle(subject, parts), 0);
        return MULTIPLE_PRECISION;
    }
    if (subject->reference->annex_g &&
        !(is_quick_for_mpc(parts[0]) && is_quick_for_mpc(parts[1]))) {
        *exact = subject->reference->annex_g(make_wide(parts[0], parts[1]));
        return C_LIBRARY;
    }
    for (int i = 0; i < part_count(subject); i++)
        if (!isfinite(parts[i]))
            return NO_ORACLE;
    *exact = complex_oracle(subject, parts);
    return isfinite(creall(*exact)) && isfinite(cimagl(*exact)) ? MULTIPLE_PRECISION : NO_ORACLE;
}
