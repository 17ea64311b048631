/* Sparse operands for tests, and the comparison of a sparse call with the dense one. */
#ifndef LW_TESTS_SPARSE_H
#define LW_TESTS_SPARSE_H

#include "support/tensors.h"

#define ARRAYS(...) ((void *const[]){__VA_ARGS__})
/* With int32 indices, and as many entries as `values`, which must be an array. */
#define SPARSE(layout, values, element, arrays, ...)                                               \
    ((lw_sparse){.format = (layout),                                                               \
                 .tensor = TENSOR(values, element, __VA_ARGS__),                                   \
                 .count = sizeof(values) / sizeof *(values),                                       \
                 .index_type = LW_INT32,                                                           \
                 .indices = (arrays)})
#define DENSE(value) ((lw_sparse){.format = LW_DENSE, .tensor = (value)})

typedef struct Drawing {
    lw_format format;
    lw_type type, index_type;
    int rank;
    const int64_t *extents;
    int64_t count;       /* at most */
    bool is_canonical;   /* otherwise unsorted, with duplicates */
    bool has_non_finite; /* if the type allows */
    bool is_skewed;      /* most entries lie in the first rows and columns */
    double fill;
    uint64_t pattern_seed;
} Drawing;

/* An operand whose arrays end at unmapped pages, with its dense equal. It must not be moved. */
typedef struct Drawn {
    lw_sparse sparse;
    lw_tensor dense;
    int64_t extents[MOST_TEST_RANK];
    void *indices[MOST_TEST_RANK];
    _Alignas(8) char fill[16];
    Fenced memory[MOST_TEST_RANK + 2];
    int memory_count;
} Drawn;

/* Values are small whole numbers, so sums are exact in any order. */
void drawn_create(Drawn *drawn, Random *random, Drawing drawing);
void drawn_destroy(Drawn *drawn);

/* A parallel_for that needs no threads, and shows any reliance on the order of tasks. */
void run_backwards(void *user, int32_t count, void (*task)(void *, int32_t), void *argument);

int64_t sparse_index(const lw_sparse *sparse, int array, int64_t position);
/* Checks that the result is sorted, in range and free of fills, and equals the dense tensor, which
 * is row-major, within a tolerance that is relative for values above 1. */
void assert_equals_dense(const lw_sparse *result, const lw_tensor *dense, double tolerance,
                         const char *what);
/* Runs text, whose operands are a, b, c and so on, and whose value is a bare expression. */
lw_status evaluate_text(lw_context *context, const char *text, const lw_sparse *operands, int count,
                        const lw_sparse_options *options, lw_sparse **result);
/* Runs it on the sparse operands and on their dense equals, and returns the result's format. */
lw_format assert_matches_dense(lw_context *context, const char *text, const Drawn *operands,
                               int count, const lw_sparse_options *options, double tolerance);

#endif
