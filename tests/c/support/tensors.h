/* Short ways to write tensors and to check statuses, and tensors with random layouts. */
#ifndef LW_TESTS_TENSORS_H
#define LW_TESTS_TENSORS_H

#include "lanewise.h"
#include "support/testing.h"

#define LIST(Type, ...) ((Type[]){__VA_ARGS__})
#define LENGTH(Type, ...) ((int32_t)(sizeof LIST(Type, __VA_ARGS__) / sizeof(Type)))
/* A row-major tensor with the given extents. */
#define TENSOR(pointer, element, ...)                                                              \
    ((lw_tensor){.data = (pointer),                                                                \
                 .type = (element),                                                                \
                 .rank = LENGTH(int64_t, __VA_ARGS__),                                             \
                 .extents = LIST(int64_t, __VA_ARGS__)})
#define SCALAR(pointer, element) ((lw_tensor){.data = (pointer), .type = (element)})
#define WEAK(pointer, element) ((lw_tensor){.data = (pointer), .type = (element), .flags = LW_WEAK})
#define BIND(label, value)                                                                         \
    { .name = (label), .tensor = (value) }
#define EVALUATE(context, text, ...)                                                               \
    lw_evaluate(context, text, LIST(lw_binding, __VA_ARGS__), LENGTH(lw_binding, __VA_ARGS__))

#define assert_ok(call) check_status(call, LW_OK, "", __FILE__, __LINE__)
/* The call fails with this status, and its message holds these words. */
#define assert_refused(call, status, words) check_status(call, status, words, __FILE__, __LINE__)
#define assert_values(Type, array, ...)                                                            \
    assert_memory_equal(array, LIST(Type, __VA_ARGS__), sizeof LIST(Type, __VA_ARGS__))

void check_status(lw_status status, lw_status expected, const char *words, const char *file,
                  int line);

/* cmocka fixtures whose state is a default context. */
int open_context(void **state);
int close_context(void **state);
#define WITH_CONTEXT(test) cmocka_unit_test_setup_teardown(test, open_context, close_context)

enum { MOST_TEST_RANK = 6 };

/* A tensor in memory that starts or ends at an unmapped page. */
typedef struct RandomTensor {
    lw_tensor tensor;
    int64_t extents[MOST_TEST_RANK], strides[MOST_TEST_RANK];
    int64_t count;
    Fenced memory;
    size_t size;
} RandomTensor;

/* With permuted, stepped, padded or reversed axes, and random bytes. It must not be moved. */
void random_tensor_create(RandomTensor *made, Random *random, lw_type type, const int64_t *extents,
                          int rank);
/* The element with this row-major number. */
char *element_at(const lw_tensor *tensor, int64_t number);

#endif
