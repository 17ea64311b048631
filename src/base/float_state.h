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
#elif defined(__aarch64__)
#include <stdint.h>

typedef struct FloatState {
    uint64_t control, flags;
} FloatState;

/* The default is an FPCR of zero. Writing it or FPSR stalls the pipeline, so each is written only
 * when it has to change. */
static inline FloatState float_state_enter(void) {
    uint64_t control, flags;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(flags) : : "memory");
    if (control)
        __asm__ volatile("msr fpcr, xzr" : : : "memory");
    return (FloatState){control, flags};
}

static inline void float_state_leave(FloatState caller) {
    uint64_t flags;
    __asm__ volatile("mrs %0, fpsr" : "=r"(flags) : : "memory");
    if (flags != caller.flags)
        __asm__ volatile("msr fpsr, %0" : : "r"(caller.flags) : "memory");
    if (caller.control)
        __asm__ volatile("msr fpcr, %0" : : "r"(caller.control) : "memory");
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
