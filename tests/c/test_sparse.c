/* The sparse calls on cases whose results are known. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "support/sparse.h"

#define INDICES(...) LIST(int32_t, __VA_ARGS__)
#define assert_entries(result, Type, ...)                                                          \
    do {                                                                                           \
        assert_int_equal((result)->count, LENGTH(Type, __VA_ARGS__));                              \
        assert_values(Type, (result)->tensor.data, __VA_ARGS__);                                   \
    } while (0)

static const lw_sparse_options as_csr = {.format = LW_CSR};

static lw_sparse *run(lw_context *context, const char *text, const lw_sparse *operands, int count) {
    lw_sparse *result = NULL;
    assert_ok(evaluate_text(context, text, operands, count, NULL, &result));
    return result;
}

#define RUN(state, text, ...)                                                                      \
    run(*(state), text, LIST(lw_sparse, __VA_ARGS__), LENGTH(lw_sparse, __VA_ARGS__))

static void duplicates_are_summed_first_in_storage_order(void **state) {
    float values[] = {3, -5};
    lw_sparse *result =
        RUN(state, "abs(a)", SPARSE(LW_COO, values, LW_FLOAT32, ARRAYS(INDICES(0, 0)), 2));
    assert_entries(result, float, 2);
    assert_values(int32_t, result->indices[0], 0);
    lw_sparse_destroy(result);

    float ordered[] = {1, 0x1p30F, 0x1p30F, -0x1p30F, -0x1p30F, 1};
    result =
        RUN(state, "a", SPARSE(LW_COO, ordered, LW_FLOAT32, ARRAYS(INDICES(1, 0, 1, 1, 0, 0)), 2));
    assert_entries(result, float, 1);
    assert_values(int32_t, result->indices[0], 0);
    lw_sparse_destroy(result);
}

static void an_entry_of_the_second_operand_alone_is_negated(void **state) {
    float four[] = {4};
    float seven[] = {7};
    lw_sparse *result = NULL;
    assert_ok(lw_sparse_binary(
        *state, LW_OP_SUBTRACT, &SPARSE(LW_COO, four, LW_FLOAT32, ARRAYS(INDICES(0)), 2),
        &SPARSE(LW_COO, seven, LW_FLOAT32, ARRAYS(INDICES(1)), 2), NULL, &result));
    assert_int_equal(result->format, LW_COO);
    assert_entries(result, float, 4, -7);
    assert_values(int32_t, result->indices[0], 0, 1);
    lw_sparse_destroy(result);
}

static void absent_zeros_times_infinity_are_stored(void **state) {
    float two[] = {2};
    float dense[] = {INFINITY, 5, NAN};
    lw_sparse *result = RUN(state, "a * b", SPARSE(LW_COO, two, LW_FLOAT32, ARRAYS(INDICES(1)), 3),
                            DENSE(TENSOR(dense, LW_FLOAT32, 3)));
    assert_int_equal(result->format, LW_COO);
    assert_true(*(const float *)result->fill == 0);
    assert_equals_dense(result, &TENSOR(LIST(float, NAN, 10, NAN), LW_FLOAT32, 3), 0, "s * d");
    lw_sparse_destroy(result);
}

static void the_fill_is_the_expression_of_the_fills(void **state) {
    double values[] = {0, 2};
    double dense[] = {1, 2, 3};
    lw_sparse x = SPARSE(LW_COO, values, LW_FLOAT64, ARRAYS(INDICES(0, 2)), 3);
    lw_sparse *result = RUN(state, "a + 1", x);
    assert_entries(result, double, 3);
    assert_values(double, result->fill, 1);
    lw_sparse_destroy(result);
    result = RUN(state, "a + b", x, DENSE(TENSOR(dense, LW_FLOAT64, 3)));
    assert_int_equal(result->format, LW_DENSE);
    assert_entries(result, double, 1, 2, 5);
    lw_sparse_destroy(result);
}

static void scalars_are_weak_and_checked(void **state) {
    int8_t values[] = {3, 4};
    lw_sparse x = SPARSE(LW_CSC, values, LW_INT8, ARRAYS(INDICES(0, 1, 2), INDICES(1, 0)), 2, 2);
    lw_sparse *result = NULL;
    assert_ok(lw_sparse_binary(*state, LW_OP_MULTIPLY, &x, &DENSE(WEAK(&(int64_t){2}, LW_INT64)),
                               NULL, &result));
    assert_entries(result, int8_t, 8, 6);
    assert_values(int32_t, result->indices[0], 0, 1);
    assert_values(int32_t, result->indices[1], 1, 0);
    lw_sparse_destroy(result);
    assert_refused(lw_sparse_binary(*state, LW_OP_MULTIPLY, &x,
                                    &DENSE(WEAK(&(int64_t){300}, LW_INT64)), NULL, &result),
                   LW_ERROR_RANGE, "300 does not fit int8");
}

static void dense_tensors_convert_both_ways(void **state) {
    int16_t transposed[] = {7, 1, 7, 7, 2, 3};
    lw_sparse x = DENSE(TENSOR(transposed, LW_INT16, 2, 3));
    x.tensor.strides = LIST(int64_t, 1, 2);
    x.fill = &(int16_t){7};
    lw_sparse *sparse = NULL;
    lw_sparse *dense = NULL;
    assert_ok(lw_sparse_convert(*state, &x, &(lw_sparse_options){LW_CSC, LW_INT64, LW_FLOAT32, 0},
                                &sparse));
    assert_entries(sparse, float, 1, 2, 3);
    assert_values(int64_t, sparse->indices[0], 0, 1, 1, 3);
    assert_values(int64_t, sparse->indices[1], 1, 0, 1);
    assert_ok(lw_sparse_convert(*state, sparse, &(lw_sparse_options){.format = LW_DENSE}, &dense));
    assert_entries(dense, float, 7, 7, 2, 1, 7, 3);
    lw_sparse_destroy(dense);
    lw_sparse_destroy(sparse);
}

static void mapping_visits_stored_zeros_and_keeps_nan(void **state) {
    float values[] = {0, -1, NAN, -0.5F, -3};
    lw_sparse x = SPARSE(LW_CSR, values, LW_FLOAT32,
                         ARRAYS(INDICES(0, 2, 2, 5), INDICES(0, 2, 0, 1, 2)), 3, 3);
    lw_sparse *result = NULL;
    x.fill = &(float){9};
    assert_ok(lw_sparse_map(*state, "x + 1", &x, 0.5, &as_csr, &result));
    assert_equals_dense(
        result, &TENSOR(LIST(float, 1, 0, 0, 0, 0, 0, NAN, 0, -2), LW_FLOAT32, 3, 3), 0, "map");
    lw_sparse_destroy(result);
    assert_ok(lw_sparse_map(*state, "2", &x, 0, NULL, &result));
    assert_entries(result, int64_t, 2, 2, 2, 2, 2);
    lw_sparse_destroy(result);
    assert_refused(lw_sparse_map(*state, "x", &x, NAN, NULL, &result), LW_ERROR_ARGUMENT,
                   "threshold");
}

static void mapping_looks_up_the_other_operands(void **state) {
    double values[] = {1, 2, 3};
    double others[] = {10, 20};
    double by_row[] = {0, 2};
    lw_sparse operands[4] = {
        DENSE(TENSOR(by_row, LW_FLOAT64, 2, 1)),
        SPARSE(LW_COO, values, LW_FLOAT64, ARRAYS(INDICES(1, 1, 0), INDICES(2, 0, 1)), 2, 3),
        SPARSE(LW_CSR, others, LW_FLOAT64, ARRAYS(INDICES(0, 1, 2), INDICES(0, 2)), 2, 3)};
    lw_expr *expr = NULL;
    lw_sparse *result = NULL;
    assert_ok(lw_expr_parse(*state, "(x + y) / n", LIST(const char *, "n", "x", "y"), 3, &expr));
    assert_ok(lw_sparse_map_expr(expr, operands, 4, 0, NULL, &result));
    assert_entries(result, double, INFINITY, 1, 10.5);
    assert_values(int32_t, result->indices[1], 1, 0, 2);
    lw_sparse_destroy(result);
    lw_expr_destroy(expr);
}

static void subtract_two(void *user, const void *values, void *results, int64_t count) {
    *(int64_t *)user += count;
    for (int64_t i = 0; i < count; i++)
        ((int32_t *)results)[i] = ((const int32_t *)values)[i] - 2;
}

static void the_callers_function_sees_each_entry_once(void **state) {
    for (int in_place = 0; in_place < 2; in_place++) {
        int32_t values[] = {9, 1, 2, 0};
        int32_t pointers[] = {0, 3, 4};
        int32_t columns[] = {2, 0, 0, 1};
        lw_sparse x = SPARSE(LW_CSR, values, LW_INT32, ARRAYS(pointers, columns), 2, 3);
        lw_sparse *result = NULL;
        int64_t seen = 0;
        assert_ok(lw_sparse_map_function(*state, subtract_two, &seen, &x, 1,
                                         &(lw_sparse_options){.in_place = in_place}, &result));
        assert_int_equal(seen, 3);
        assert_int_equal(result->format, in_place ? LW_CSR : LW_COO);
        assert_entries(result, int32_t, 7, -2);
        assert_values(int32_t, result->indices[1], 2, 1);
        assert_int_equal(result->tensor.data == values && result->indices[1] == columns, in_place);
        assert_int_equal(pointers[2], in_place ? 2 : 4);
        lw_sparse_destroy(result);
    }
}

static void an_expression_may_have_several_outputs_and_read_them(void **state) {
    float values[] = {2, 4};
    float old[] = {1, 2, 3};
    lw_sparse operands[4] = {SPARSE(LW_COO, values, LW_FLOAT32, ARRAYS(INDICES(0, 2)), 3),
                             DENSE(TENSOR(old, LW_FLOAT32, 3))};
    lw_expr *expr = NULL;
    lw_sparse *results[3];
    assert_ok(lw_expr_parse(*state, "y = y + x; total = sum(x); again = sum(x)",
                            LIST(const char *, "x", "y", "total", "again"), 4, &expr));
    assert_ok(lw_sparse_evaluate(expr, operands, 4, NULL, results));
    assert_entries(results[0], float, 3, 2, 7);
    assert_values(float, old, 1, 2, 3);
    for (int i = 0; i < 3; i++) {
        if (i > 0)
            assert_entries(results[i], float, 6);
        lw_sparse_destroy(results[i]);
    }
    lw_expr_destroy(expr);
}

static void labels_take_diagonals_and_outer_products(void **state) {
    float values[] = {1, 2, 3};
    lw_sparse x =
        SPARSE(LW_CSR, values, LW_FLOAT32, ARRAYS(INDICES(0, 2, 3), INDICES(0, 1, 1)), 2, 2);
    lw_sparse *result = RUN(state, "y[i] = a[i,i]", x);
    assert_entries(result, float, 1, 3);
    lw_sparse_destroy(result);
    result = RUN(state, "y[i,j] = sum(a[i,k] * a[k,j])", x);
    assert_entries(result, float, 1, 8, 0, 9);
    lw_sparse_destroy(result);
}

static void shapes_may_pass_two_to_the_64(void **state) {
    const int64_t far = (int64_t)1 << 62;
    double left[] = {1, 2, 4, 8};
    double right[] = {-2, 16};
    lw_sparse a = SPARSE(LW_COO, left, LW_FLOAT64,
                         ARRAYS(LIST(int64_t, far - 1, 5, 5, far - 1), LIST(int64_t, 2, 0, 0, 2),
                                LIST(int64_t, 0, far - 2, 7, 0)),
                         far, 3, far);
    lw_sparse b = SPARSE(LW_COO, right, LW_FLOAT64,
                         ARRAYS(INDICES(5, 5), INDICES(0, 1), INDICES(7, 0)), far, 3, far);
    a.index_type = LW_INT64;
    lw_sparse *result = RUN(state, "2 * a + b", b, a);
    assert_int_equal(result->index_type, LW_INT64);
    assert_entries(result, double, 2, 32, 9);
    assert_values(int64_t, result->indices[0], 5, 5, far - 1);
    assert_values(int64_t, result->indices[1], 0, 1, 2);
    assert_values(int64_t, result->indices[2], far - 2, 0, 0);
    lw_sparse_destroy(result);
    result = RUN(state, "sum(a, axis=(0, 2)) + mean(a + 1) + min(a + 3)", a);
    assert_entries(result, double, 10, 4, 13);
    lw_sparse_destroy(result);
    assert_refused(evaluate_text(*state, "argmax(a)", &a, 1, NULL, &result), LW_ERROR_LIMIT,
                   "int64");
    assert_refused(evaluate_text(*state, "sum(a, axis=0)", &a, 1, NULL, &result), LW_ERROR_LIMIT,
                   "to_dense");
}

static void a_compressed_matrix_may_have_vast_rows(void **state) {
    const int64_t far = INT64_MAX;
    float values[] = {1, 0, 3};
    lw_sparse x = SPARSE(LW_CSR, values, LW_FLOAT32,
                         ARRAYS(LIST(int64_t, 0, 0, 2, 3), LIST(int64_t, far - 1, 4, 0)), 3, far);
    x.index_type = LW_INT64;
    lw_sparse *result = NULL;
    assert_ok(lw_sparse_binary(*state, LW_OP_ADD, &x, &x, &as_csr, &result));
    assert_entries(result, float, 2, 6);
    assert_values(int64_t, result->indices[0], 0, 0, 1, 2);
    assert_values(int64_t, result->indices[1], far - 1, 0);
    lw_sparse_destroy(result);
    result = RUN(state, "argmin(a, axis=1) + argmax(a, axis=1)", x);
    assert_entries(result, int64_t, 0, far - 1, 1);
    lw_sparse_destroy(result);
}

static void many_operands_merge_at_once(void **state) {
    enum { COUNT = 8 };
    static Drawn operands[COUNT];
    Random random = {5};
    for (int i = 0; i < COUNT; i++)
        drawn_create(&operands[i], &random,
                     (Drawing){.format = (lw_format)(i % 3),
                               .type = LW_FLOAT32,
                               .index_type = LW_INT32,
                               .rank = 2,
                               .extents = LIST(int64_t, 150, 150),
                               .count = 9000 >> i,
                               .pattern_seed = (uint64_t)i + 1});
    assert_int_equal(assert_matches_dense(*state,
                                          "a + b - c + d * e + 2 * f - g + 3 * h + a.T - h.T",
                                          operands, COUNT, &as_csr, 0),
                     LW_CSR);
    for (int i = 0; i < COUNT; i++)
        drawn_destroy(&operands[i]);
}

enum { SIDE = 100000 };

/* Anything that cost rows times columns would be refused, or take many seconds. */
static void vectors_along_both_axes_cost_no_product(void **state) {
    static float rows[SIDE];
    static float columns[SIDE];
    float values[] = {36, 72};
    for (int i = 0; i < SIDE; i++) {
        rows[i] = (float)(i + 1);
        columns[i] = (float)(i + 4);
    }
    lw_sparse operands[] = {
        SPARSE(LW_COO, values, LW_FLOAT32, ARRAYS(INDICES(0, 3), INDICES(0, 5)), SIDE, SIDE),
        DENSE(TENSOR(rows, LW_FLOAT32, SIDE, 1)), DENSE(TENSOR(columns, LW_FLOAT32, SIDE))};
    lw_sparse *result = run(*state, "a / sqrt(b * c)", operands, 3);
    assert_entries(result, float, 18, 12);
    lw_sparse_destroy(result);
    rows[7] = 0;
    result = run(*state, "a * b * c + where(a != 0, b / (c - b), 0) * 0", operands, 3);
    assert_entries(result, float, 144, 2592);
    lw_sparse_destroy(result);
    result = run(*state, "a / sqrt(b * c)", operands, 3);
    assert_int_equal(result->count, 2 + SIDE);
    assert_true(isnan(((float *)result->tensor.data)[2]));
    assert_int_equal(sparse_index(result, 0, SIDE + 1), 7);
    lw_sparse_destroy(result);
    result = run(*state, "sum(abs(a - astype(c, 'float64')), axis=1)", operands, 3);
    const double total = SIDE * (SIDE + 7.0) / 2;
    assert_values(double, result->tensor.data, total + 28, total, total, total + 54, total);
    lw_sparse_destroy(result);
    static const char *const dense[] = {"a + c", "a / (b - c)", "1 / (a * (b - c))",
                                        "a * exp(b) * c"};
    for (int i = 0; i < COUNT_OF(dense); i++)
        assert_refused(evaluate_text(*state, dense[i], operands, 3, NULL, &result), LW_ERROR_LIMIT,
                       "map_stored");
}

static void long_sums_keep_their_accuracy(void **state) {
    static double values[SIDE];
    static int32_t rows[SIDE];
    static int32_t columns[SIDE];
    for (int i = 0; i < SIDE; i++) {
        values[i] = 0.1;
        rows[i] = i;
    }
    lw_sparse x = SPARSE(LW_COO, values, LW_FLOAT64, ARRAYS(rows, columns), SIDE, 2);
    static const char *const texts[] = {"sum(a, axis=0)", "sum(a)", "sum(a.T, axis=1)"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        lw_sparse *result = run(*state, texts[i], &x, 1);
        assert_true(fabs(*(double *)result->tensor.data - 0.1 * SIDE) < 2e-11);
        lw_sparse_destroy(result);
    }
    lw_sparse *result = run(*state, "prod(a * 1e30)", &x, 1);
    assert_entries(result, double, 0);
    lw_sparse_destroy(result);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_CONTEXT(duplicates_are_summed_first_in_storage_order),
        WITH_CONTEXT(an_entry_of_the_second_operand_alone_is_negated),
        WITH_CONTEXT(absent_zeros_times_infinity_are_stored),
        WITH_CONTEXT(the_fill_is_the_expression_of_the_fills),
        WITH_CONTEXT(scalars_are_weak_and_checked),
        WITH_CONTEXT(dense_tensors_convert_both_ways),
        WITH_CONTEXT(mapping_visits_stored_zeros_and_keeps_nan),
        WITH_CONTEXT(mapping_looks_up_the_other_operands),
        WITH_CONTEXT(the_callers_function_sees_each_entry_once),
        WITH_CONTEXT(an_expression_may_have_several_outputs_and_read_them),
        WITH_CONTEXT(labels_take_diagonals_and_outer_products),
        WITH_CONTEXT(shapes_may_pass_two_to_the_64),
        WITH_CONTEXT(a_compressed_matrix_may_have_vast_rows),
        WITH_CONTEXT(many_operands_merge_at_once),
        WITH_CONTEXT(vectors_along_both_axes_cost_no_product),
        WITH_CONTEXT(long_sums_keep_their_accuracy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
