/* Compiles each distinct kernel once. */
#ifndef LW_CPU_COMPILER_H
#define LW_CPU_COMPILER_H

#include "base/cache.h"
#include "cpu/backend.h"

typedef struct Compiler {
    Cache *cache;
    _Atomic Isa isa; /* becomes the portable one if the system starts to refuse executable memory */
    atomic_uint_fast64_t hits, compilations, nanoseconds;
} Compiler;

typedef struct Code {
    Shared shared;
    CpuKernel kernel;
} Code;

/* The code for the IR that make_ir(argument, arena) builds; `scope` holds it. `name` is a cache key
 * that stands for that IR, and spares building it. Raises. */
Code *compiler_get(Compiler *compiler, Shared *scope, const Text *name,
                   IrKernel *(*make_ir)(const void *argument, Arena *arena), const void *argument);

#endif
