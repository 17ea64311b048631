/* The JIT's use of the system: code pages, failures, stack, and very large kernels. */
#include "support/kernels.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The library is linked statically, so these three stand in for the C library's. */
static struct {
    int map_error, protect_error;
    int64_t mapped_bytes;
    bool writable_code, shared;
} system_calls;

static void note_protection(int protection) {
    system_calls.writable_code |= protection & PROT_WRITE && protection & PROT_EXEC;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    note_protection(protection);
    system_calls.shared |= !(flags & MAP_PRIVATE);
    errno = system_calls.map_error;
    if (errno)
        return MAP_FAILED;
    system_calls.mapped_bytes += (int64_t)size;
    return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

int mprotect(void *address, size_t size, int protection) {
    note_protection(protection);
    errno = system_calls.protect_error;
    return errno ? -1 : (int)syscall(SYS_mprotect, address, size, protection);
}

int munmap(void *address, size_t size) {
    system_calls.mapped_bytes -= (int64_t)size;
    return (int)syscall(SYS_munmap, address, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

typedef struct Attempt {
    Isa isa;
    const IrKernel *ir;
    Arena scratch;
    int allocations_left;
    CpuKernel kernel;
    bool compiled;
} Attempt;

static void *allocate_while_allowed(void *user, size_t size) {
    return ((Attempt *)user)->allocations_left-- > 0 ? malloc(size) : NULL;
}

static void release(void *user, void *memory) {
    (void)user;
    free(memory);
}

static void compile(void *argument) {
    Attempt *attempt = argument;
    attempt->compiled = jit_compile(attempt->ir, attempt->isa, &attempt->scratch, &attempt->kernel);
}

/* Whatever happens, no page may be left once the kernel is released. */
static lw_status try_compiling(Attempt *attempt, int allocations) {
    int64_t mapped_before = system_calls.mapped_bytes;
    attempt->allocations_left = allocations;
    attempt->compiled = false;
    arena_init(&attempt->scratch, &(lw_allocator){allocate_while_allowed, release, attempt}, NULL,
               0);
    lw_status status = arena_try(compile, attempt);
    arena_free(&attempt->scratch);
    if (attempt->compiled) {
        if (attempt->isa != ISA_NEON)
            assert_memory_equal(attempt->kernel.program, "\xf3\x0f\x1e\xfa", 4);
        assert_in_range(attempt->kernel.code_size, 1, attempt->kernel.mapped_size);
        jit_release(&attempt->kernel);
    }
    assert_int_equal(system_calls.mapped_bytes, mapped_before);
    system_calls.map_error = system_calls.protect_error = 0;
    return status;
}

/* Each input is used at both ends of the kernel, so all of them are alive in the middle. */
static void build_with_live_values(IrBuilder *builder, int inputs, int repeats) {
    IrValue *values = ARENA_NEW(builder->arena, IrValue, inputs);
    IrValue sum = ir_constant(builder, IR_I32, 1);
    for (int i = 0; i < inputs; i++) {
        IrValue x = load_from_new_port(builder, i % 4 ? IR_PER_LANE : IR_PER_ROW, IR_I32);
        sum = values[i] = ir_add(ir_mul(x, ir_like(x, 2 * i + 3)), sum);
    }
    for (int i = 0; i < inputs * repeats; i++) {
        IrValue x = values[i % inputs];
        sum = ir_select_cold(ir_equal(sum, x), ir_mul(sum, sum), ir_xor(ir_add(sum, x), x));
    }
    store_to_new_port(IR_PER_LANE, sum);
}

static void failures_leave_nothing_behind(void **state) {
    Attempt attempt = {.isa = isa_under_test(state)};
    Comparison comparison;
    comparison_begin(&comparison);
    build_with_live_values(comparison.builder, 40, 1);
    attempt.ir = ir_finish(comparison.builder);

    int allocations = 0;
    for (lw_status status; (status = try_compiling(&attempt, allocations)) != LW_OK; allocations++)
        assert_int_equal(status, LW_ERROR_MEMORY);
    assert_true(attempt.compiled && allocations > 2);

    system_calls.map_error = ENOMEM;
    assert_int_equal(try_compiling(&attempt, allocations), LW_ERROR_MEMORY);
    system_calls.protect_error = ENOMEM;
    assert_int_equal(try_compiling(&attempt, allocations), LW_ERROR_MEMORY);
    system_calls.protect_error = EACCES;
    assert_int_equal(try_compiling(&attempt, allocations), LW_OK);
    assert_false(attempt.compiled);

    assert_false(system_calls.writable_code);
    assert_false(system_calls.shared);
    arena_free(&comparison.arena);
}

static void *compile_huge_kernel(void *argument) {
    Attempt *attempt = argument;
    try_compiling(attempt, INT32_MAX);
    return NULL;
}

static void huge_kernels_need_little_stack(void **state) {
    Attempt attempt = {.isa = isa_under_test(state)};
    Comparison comparison;
    comparison_begin(&comparison);
    build_with_live_values(comparison.builder, 500, 40);
    comparison_compile(&comparison, attempt.isa, false);
    assert_true(ir_node_count(comparison.ir) > 100000);
    assert_true(comparison.jit.scratch_size > 4096);
    comparison_run(&comparison, &(Random){1}, 37, 2);

    attempt.ir = comparison.ir;
    pthread_attr_t attributes;
    pthread_t thread;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, 128 << 10), 0);
    assert_int_equal(pthread_create(&thread, &attributes, compile_huge_kernel, &attempt), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&attributes);
    assert_true(attempt.compiled);
    comparison_end(&comparison);
}

/* Two ports exchange their elements, so each store overwrites what the other has to load. */
static void loads_come_before_stores(void **state) {
    Isa isa = isa_under_test(state);
    Random random = {2};
    for (IrSection section = IR_PER_ROW; section <= IR_PER_LANE; section++) {
        for (IrType type = IR_I8; type <= IR_I64; type++) {
            Comparison comparison;
            comparison_begin(&comparison);
            IrValue first = load_from_new_port(comparison.builder, section, type);
            IrValue second = load_from_new_port(comparison.builder, section, type);
            ir_store(0, second, NULL);
            ir_store(1, first, NULL);
            comparison_compile(&comparison, isa, type % 2);
            for (int lanes = 1; lanes < 3000; lanes += 1 + lanes / 4)
                comparison_run(&comparison, &random, lanes, 3);
            comparison_end(&comparison);
        }
    }
}

/* The region reads an unmapped table, and its guard holds for the zeros in lanes past the end. */
static void regions_run_only_for_lanes_that_exist(void **state) {
    enum { MOST_LANES = 300 };
    Isa isa = isa_under_test(state);
    Fenced unmapped = fenced_create(0, true);
    IrTable table = {IR_I32, 1024, unmapped.bytes};
    static char ones[8 * MOST_LANES], output[8 * MOST_LANES];
    memset(ones, 1, sizeof ones);
    for (int i = 0; i < 8; i++) {
        Comparison comparison;
        comparison_begin(&comparison);
        IrValue x = load_from_new_port(comparison.builder, IR_PER_LANE, (IrType)(i % 4));
        IrValue index = load_from_new_port(comparison.builder, IR_PER_LANE, IR_I32);
        IrValue result =
            ir_select_cold(ir_equal(x, ir_like(x, 0)), ir_lookup(&table, index), index);
        store_to_new_port(IR_PER_LANE, ir_convert(IR_EXTEND, result, i < 4 ? IR_I32 : IR_I64));
        comparison_compile(&comparison, isa, false);
        const PortArgument ports[] = {{ones, 0}, {ones, 0}, {output, 0}};
        for (int lanes = 1; lanes <= MOST_LANES; lanes++)
            comparison.jit.run(&(KernelArguments){lanes, 1, NULL, ports}, &comparison.jit);
        assert_memory_equal(output, ones, 4);
        comparison_end(&comparison);
    }
    fenced_destroy(unmapped);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOR_EACH_ISA(failures_leave_nothing_behind),
        FOR_EACH_ISA(huge_kernels_need_little_stack),
        FOR_EACH_ISA(regions_run_only_for_lanes_that_exist),
        FOR_EACH_ISA(loads_come_before_stores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
