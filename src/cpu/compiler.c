#include "cpu/compiler.h"

#include <time.h>

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void release_code(Shared *shared) {
    jit_release(&((Code *)shared)->kernel);
}

static Code *compile(const IrKernel *ir, Isa isa, Shared *scope) {
    ir_check(ir, &scope->arena);
    Code *code = shared_create(scope, sizeof *code, 0);
    code->shared.finalize = release_code;
    if (isa == ISA_PORTABLE || !jit_compile(ir, isa, &scope->arena, &code->kernel))
        portable_compile(ir, &scope->arena, &code->shared.arena, &code->kernel);
    /* Its pages count against the cache's bound. */
    code->shared.arena.allocated += code->kernel.mapped_size;
    return code;
}

Code *compiler_get(Compiler *compiler, Shared *scope, const Text *name,
                   IrKernel *(*make_ir)(const void *, Arena *), const void *argument) {
    Code *code = cache_find_held(compiler->cache, scope, name->bytes, name->length);
    if (code) {
        compiler->hits++;
        return code;
    }
    uint64_t start = now();
    const IrKernel *ir = make_ir(argument, &scope->arena);
    Text key = {.arena = &scope->arena};
    text_append(&key, &(uint64_t){CACHE_CODE}, sizeof(uint64_t));
    ir_append_key(ir, &key);
    code = cache_find_held(compiler->cache, scope, key.bytes, key.length);
    if (code) {
        compiler->hits++;
    } else {
        code = compile(ir, compiler->isa, scope);
        if (code->kernel.isa == ISA_PORTABLE)
            compiler->isa = ISA_PORTABLE;
        compiler->compilations++;
        compiler->nanoseconds += now() - start;
        cache_insert(compiler->cache, key.bytes, key.length, &code->shared);
    }
    cache_insert(compiler->cache, name->bytes, name->length, &code->shared);
    return code;
}
