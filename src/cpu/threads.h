/* Running tasks on OpenMP's threads or the host's. */
#ifndef LW_CPU_THREADS_H
#define LW_CPU_THREADS_H

#include "lanewise.h"

typedef struct Threads {
    int count;
    lw_parallel_for parallel_for; /* NULL for OpenMP */
    void *user;
} Threads;

/* Makes `fork` safe. Call it before the first task. */
void threads_start(void);

/* What a context that asks for `wanted` threads, or 0 for the default, gets now. */
int threads_available(int wanted, const Threads *threads);

/* Calls task(argument, i) for each i below `count`, in the default float state. */
void run_tasks(const Threads *threads, int count, void (*task)(void *, int32_t), void *argument);

#endif
