/* Being a good guest: the host's allocator, threads, float state, small stacks and fork. */
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/tensors.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif defined(__aarch64__)
#include <fpu_control.h>
#endif

enum { ROWS = 300, COLUMNS = 500, SIZE = ROWS * COLUMNS };

static const char staged[] = "e = exp(x - max(x, axis=1, keepdims=True)); y = e / sum(e) + 1e-42";
static float input[SIZE], expected[SIZE];

static lw_status run_staged(lw_context *context, float *output) {
    return EVALUATE(context, staged, BIND("x", TENSOR(input, LW_FLOAT32, ROWS, COLUMNS)),
                    BIND("y", TENSOR(output, LW_FLOAT32, ROWS, COLUMNS)));
}

static bool gives_expected(lw_context *context) {
    float *output = malloc(sizeof expected);
    bool same = run_staged(context, output) == LW_OK &&
                memcmp((void *)output, (void *)expected, sizeof expected) == 0;
    free(output);
    return same;
}

static int compute_expected(void **state) {
    (void)state;
    for (int i = 0; i < SIZE; i++)
        input[i] = 60 * sinf((float)i);
    lw_context *context = NULL;
    lw_status status = lw_context_create(&(lw_context_options){.threads = 1}, &context);
    status = status == LW_OK ? run_staged(context, expected) : status;
    lw_context_destroy(context);
    return (int)status;
}

typedef struct Heap {
    long live, total;
    long failing; /* the allocation that fails */
} Heap;

static void *heap_allocate(void *user, size_t size) {
    Heap *heap = user;
    if (heap->total++ == heap->failing)
        return NULL;
    heap->live++;
    return malloc(size);
}

static void heap_release(void *user, void *memory) {
    ((Heap *)user)->live--;
    free(memory);
}

static lw_status open_on_heap(Heap *heap, lw_context **context) {
    return lw_context_create(
        &(lw_context_options){.allocator = {heap_allocate, heap_release, heap}}, context);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    static float output[SIZE];
    long failing = 0;
    for (lw_status status = LW_ERROR_MEMORY; status != LW_OK; failing++) {
        Heap heap = {.failing = failing};
        lw_context *context = NULL;
        status = open_on_heap(&heap, &context);
        status = status == LW_OK ? run_staged(context, output) : status;
        if (status != LW_OK) {
            assert_refused(status, LW_ERROR_MEMORY, "out of memory");
            assert_true(output[0] == 0 && output[SIZE - 1] == 0);
            assert_true(!context || gives_expected(context));
        }
        lw_context_destroy(context);
        assert_int_equal(heap.live, 0);
    }
    assert_true(failing > 10);
}

static void a_plan_outlives_its_context_and_executes_without_allocating(void **state) {
    (void)state;
    static float output[SIZE];
    Heap heap = {.failing = -1};
    lw_context *context = NULL;
    lw_expr *expr = NULL;
    lw_plan *plan = NULL;
    lw_tensor matrix = TENSOR(NULL, LW_FLOAT32, ROWS, COLUMNS);
    assert_ok(open_on_heap(&heap, &context));
    assert_ok(lw_expr_parse(context, staged, LIST(const char *, "x", "y"), 2, &expr));
    lw_context_destroy(context);
    assert_ok(lw_plan_create(expr, LIST(lw_tensor, matrix, matrix), 2, &plan));
    lw_expr_destroy(expr);
    size_t size = lw_plan_workspace_size(plan, NULL);
    void *workspace = malloc(size);
    long before = heap.total;
    assert_ok(lw_plan_execute(plan, LIST(void *, input, output), workspace, size, NULL));
    assert_int_equal(heap.total, before);
    assert_memory_equal(output, expected, sizeof expected);
    free(workspace);
    lw_plan_destroy(plan);
    assert_int_equal(heap.live, 0);
}

static void the_cache_is_bounded(void **state) {
    (void)state;
    Heap heap = {.failing = -1};
    lw_context *context = NULL;
    long live_halfway = 0;
    assert_ok(open_on_heap(&heap, &context));
    for (int64_t stride = 1; stride <= 20000; stride++) {
        float value = 1;
        lw_tensor x = {&value, LW_FLOAT32, 1, LIST(int64_t, 1), &stride, 0};
        assert_ok(lw_unary(context, LW_OP_NEGATIVE, &x, &x, NULL));
        live_halfway = stride == 10000 ? heap.live : live_halfway;
    }
    assert_in_range(heap.live, 1, live_halfway + 10);
    lw_context_destroy(context);
}

static void run_backwards(void *user, int32_t count, void (*task)(void *, int32_t),
                          void *argument) {
    *(int *)user = count;
    while (count-- > 0)
        task(argument, count);
}

static void the_host_can_supply_the_threads(void **state) {
    (void)state;
    int tasks = 0;
    lw_context *context = NULL;
    lw_context_options options = {
        .threads = 5, .parallel_for = run_backwards, .parallel_for_user = &tasks};
    assert_ok(lw_context_create(&options, &context));
    lw_tensor small = TENSOR(LIST(float, 1, 2, 3), LW_FLOAT32, 3);
    assert_ok(lw_unary(context, LW_OP_EXP, &small, &small, NULL));
    assert_int_equal(tasks, 0);
    assert_true(gives_expected(context));
    assert_in_range(tasks, 2, 5);
    lw_context_destroy(context);
}

static void a_later_find_does_not_hide_the_first(void **state) {
    (void)state;
    enum { BYTES = 4 << 20, FIRST = BYTES / 4 - 9 };
    static uint8_t flags[BYTES];
    int tasks = 0;
    int64_t found = -1;
    lw_context *context = NULL;
    lw_context_options options = {
        .threads = 4, .parallel_for = run_backwards, .parallel_for_user = &tasks};
    flags[FIRST] = flags[BYTES / 2 + 1] = flags[BYTES - BYTES / 8] = 1;
    assert_ok(lw_context_create(&options, &context));
    assert_ok(lw_reduce(context, LW_OP_ARGMAX, &TENSOR(flags, LW_BOOL, BYTES), LIST(int32_t, 0),
                        &SCALAR(&found, LW_INT64), NULL, NULL));
    assert_int_equal(tasks, 4);
    assert_int_equal(found, FIRST);
    lw_context_destroy(context);
}

static void the_callers_float_state_changes_nothing_and_is_kept(void **state) {
    fenv_t saved;
    fegetenv(&saved);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
#if defined(__x86_64__)
    unsigned flush_subnormals = 0x8040;
    _mm_setcsr(_mm_getcsr() | flush_subnormals);
    feenableexcept(FE_UNDERFLOW | FE_INVALID);
#elif defined(__aarch64__)
    uint64_t control, control_after, flush_subnormals = 1 << 24;
    _FPU_GETCW(control);
    control |= flush_subnormals;
    _FPU_SETCW(control);
#endif
    bool same = gives_expected(*state);
    bool kept = fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT);
#if defined(__aarch64__)
    _FPU_GETCW(control_after);
    kept &= control_after == control;
#endif
    fesetenv(&saved);
    assert_true(same);
    assert_true(kept);
}

static void *call_repeatedly(void *context) {
    bool same = true;
    for (int i = 0; i < 5; i++)
        same &= gives_expected(context);
    return same ? context : NULL;
}

static void threads_with_small_stacks_share_a_context(void **state) {
    pthread_t threads[4];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], &attributes, call_repeatedly, *state), 0);
    for (int i = 0; i < 4; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    pthread_attr_destroy(&attributes);
}

static void a_threaded_call_works_after_fork(void **state) {
    assert_ok(lw_context_set_threads(*state, 3));
    assert_true(gives_expected(*state));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(gives_expected(*state) ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(gives_expected(*state));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(a_plan_outlives_its_context_and_executes_without_allocating),
        cmocka_unit_test(the_cache_is_bounded),
        cmocka_unit_test(the_host_can_supply_the_threads),
        cmocka_unit_test(a_later_find_does_not_hide_the_first),
        WITH_CONTEXT(the_callers_float_state_changes_nothing_and_is_kept),
        WITH_CONTEXT(threads_with_small_stacks_share_a_context),
        WITH_CONTEXT(a_threaded_call_works_after_fork),
    };
    return cmocka_run_group_tests(tests, compute_expected, NULL);
}
