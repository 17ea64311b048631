/* The timing loops that must not go through Python. bench/library.py loads them with ctypes. */
#include "clock.h"

#include <lanewise.h>

#include <omp.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { CACHE_LINE = 64 };

/* Each returns the seconds that `calls` calls take. */
LW_API double time_execute(const lw_plan *plan, void *const *data, void *workspace,
                           size_t workspace_size, int64_t calls);
/* Both pointers are aligned to a cache line. Only whole lines are copied. */
LW_API double time_copy(char *to, const char *from, size_t size, int threaded, int streaming,
                        int64_t calls);

double time_execute(const lw_plan *plan, void *const *data, void *workspace, size_t workspace_size,
                    int64_t calls) {
    double start = seconds_now();
    for (int64_t i = 0; i < calls; i++)
        lw_plan_execute(plan, data, workspace, workspace_size, NULL);
    return seconds_now() - start;
}

static void copy_past_cache(char *to, const char *from, size_t size) {
#ifdef __SSE2__
    __m128i *target = (__m128i *)to;
    const __m128i *source = (const __m128i *)from;
#pragma GCC unroll 8
    for (size_t i = 0; i < size / sizeof *source; i++)
        _mm_stream_si128(target + i, source[i]);
    _mm_sfence();
#else
    memcpy(to, from, size);
#endif
}

static void copy_part(char *to, const char *from, size_t size, int streaming, int part, int parts) {
    size_t lines = size / CACHE_LINE;
    size_t begin = lines * part / parts * CACHE_LINE;
    size_t end = lines * (part + 1) / parts * CACHE_LINE;
    if (streaming)
        copy_past_cache(to + begin, from + begin, end - begin);
    else
        memcpy(to + begin, from + begin, end - begin);
}

double time_copy(char *to, const char *from, size_t size, int threaded, int streaming,
                 int64_t calls) {
    double start = seconds_now();
    for (int64_t i = 0; i < calls; i++) {
        if (threaded) {
#pragma omp parallel
            copy_part(to, from, size, streaming, omp_get_thread_num(), omp_get_num_threads());
        } else {
            copy_part(to, from, size, streaming, 0, 1);
        }
        /* Keeps the compiler from merging identical copies. */
        __asm__ volatile("" ::: "memory");
    }
    return seconds_now() - start;
}
