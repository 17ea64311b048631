/* Which instruction sets run here. */
#include "cpu/backend.h"

#if defined(__x86_64__)
#include <cpuid.h>

static bool has_f16c(void) {
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}
#endif

bool isa_is_available(Isa isa) {
#if defined(__x86_64__)
    /* The compiler's checks include the system's support for the wider registers. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi2") && has_f16c();
    if (isa == ISA_AVX2)
        return avx2;
    if (isa == ISA_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#elif defined(__AARCH64EL__)
    /* The calling convention itself needs NEON. */
    if (isa == ISA_NEON)
        return true;
#endif
    return isa == ISA_PORTABLE;
}

Isa isa_best(void) {
    Isa isa = ISA_COUNT - 1;
    while (!isa_is_available(isa))
        isa--;
    return isa;
}

const char *isa_name(Isa isa) {
    static const char *const names[ISA_COUNT] = {"portable", "avx2", "avx512", "neon"};
    return names[isa];
}
