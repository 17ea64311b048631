/* Results must not depend on the caller's rounding mode, flush-to-zero or traps, and the caller's
 * exception flags must not depend on us. */
#ifndef LW_BASE_FLOAT_STATE_H
#define LW_BASE_FLOAT_STATE_H

#if defined(__x86_64__)
#include <xmmintrin.h>

typedef unsigned FloatState;

enum { MXCSR_DEFAULT = 0x1f80, MXCSR_FLAGS = 0x3f };

/* Writing MXCSR stalls the pipeline, so it is written only when it has to change. */
static inline FloatState float_state_enter(void) {
    FloatState caller = _mm_getcsr();
    if ((caller & ~(unsigned)MXCSR_FLAGS) != MXCSR_DEFAULT)
        _mm_setcsr(MXCSR_DEFAULT);
    return caller;
}

static inline void float_state_leave(FloatState caller) {
    if (_mm_getcsr() != caller)
        _mm_setcsr(caller);
}
#else
#include <fenv.h>

typedef fenv_t FloatState;

static inline FloatState float_state_enter(void) {
    FloatState caller;
    fegetenv(&caller);
    fesetenv(FE_DFL_ENV);
    return caller;
}

static inline void float_state_leave(FloatState caller) {
    fesetenv(&caller);
}
#endif

#endif
