/* Special values, exact results and ranges of the exponential family, on each back end. The
 * oracle is the C library in long double. tools/accuracy measures the error over whole domains. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "lanewise.h"
#include "support/testing.h"

enum { CAPACITY = 8192 };

typedef struct Setting {
    lw_context *context;
    lw_type type;
    int digits, lowest, highest; /* significant bits; the exponents of the extreme numbers */
} Setting;

/* Values are held as doubles, whatever the type under test. */
typedef struct Batch {
    int64_t count;
    double x[CAPACITY], y[CAPACITY], result[CAPACITY];
} Batch;

static Batch batch;

static double rounded(const Setting *setting, long double value) {
    return setting->type == LW_FLOAT32 ? (float)value : (double)value;
}

static void add(const Setting *setting, double x, double y) {
    assert_true(batch.count < CAPACITY);
    batch.x[batch.count] = rounded(setting, x);
    batch.y[batch.count++] = rounded(setting, y);
}

/* Fills batch.result. Besides x and y, the text may use s, which is y[0] as a scalar. */
static void evaluate(const Setting *setting, const char *text) {
    static float x[CAPACITY];
    static float y[CAPACITY];
    for (int i = 0; i < batch.count; i++) {
        x[i] = (float)batch.x[i];
        y[i] = (float)batch.y[i];
    }
    bool narrow = setting->type == LW_FLOAT32;
    lw_tensor vector = {.type = setting->type, .rank = 1, .extents = &batch.count};
    lw_binding bindings[] = {{.name = "x", .tensor = vector},
                             {.name = "y", .tensor = vector},
                             {.name = "s", .tensor = {.type = setting->type}},
                             {.name = "out", .tensor = vector}};
    bindings[0].tensor.data = narrow ? (void *)x : batch.x;
    bindings[1].tensor.data = bindings[2].tensor.data = narrow ? (void *)y : batch.y;
    bindings[3].tensor.data = batch.result;
    bindings[3].tensor.type = LW_FLOAT64;
    if (lw_evaluate(setting->context, text, bindings, COUNT_OF(bindings)) != LW_OK)
        fail_msg("%s: %s", text, lw_last_error());
}

static void expect(const Setting *setting, const char *text, int i, long double wanted,
                   double ulps) {
    double got = batch.result[i];
    double nearest = rounded(setting, wanted);
    bool right = isnan(got) ? isnan(nearest) : got == nearest && !signbit(got) == !signbit(nearest);
    if (!right && ulps > 0 && isfinite(wanted) && wanted != 0) {
        int last_place = MAX(ilogbl(wanted) - setting->digits + 1, setting->lowest);
        right = fabsl(got - wanted) <= ldexpl(ulps, last_place);
    }
    if (!right)
        fail_msg("%s in %s on %s: x = %a, y = %a gives %a, not %La", text,
                 lw_type_name(setting->type), lw_context_isa(setting->context), batch.x[i],
                 batch.y[i], got, wanted);
}

static long double sigmoid(long double x) {
    return 1 / (1 + expl(-x));
}

static long double swish(long double x) {
    return x == -INFINITY ? -0.0L : x * sigmoid(x);
}

static long double softplus(long double x) {
    return x > 100 ? x : log1pl(expl(x));
}

static long double mish(long double x) {
    return x == -INFINITY ? -0.0L : x * tanhl(softplus(x));
}

static long double xlogy(long double x, long double y) {
    return x == 0 && !isnan(y) ? 0 : x * logl(y);
}

static long double logaddexp(long double x, long double y) {
    if (isnan(x) || isnan(y))
        return NAN;
    return fmaxl(x, y) + softplus(x == y ? 0 : -fabsl(x - y));
}

typedef struct Function {
    const char *text;
    double ulps[2];
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
} Function;

static const Function functions[] = {
    {"exp(x)", {2.5, 1.5}, expl, NULL},      {"exp2(x)", {2.5, 1.5}, exp2l, NULL},
    {"expm1(x)", {2.5, 1.5}, expm1l, NULL},  {"log(x)", {2.5, 1.5}, logl, NULL},
    {"log2(x)", {2.5, 1.5}, log2l, NULL},    {"log10(x)", {2.5, 1.5}, log10l, NULL},
    {"log1p(x)", {2.5, 1.5}, log1pl, NULL},  {"sinh(x)", {2.5, 1.5}, sinhl, NULL},
    {"cosh(x)", {2.5, 1.5}, coshl, NULL},    {"tanh(x)", {2.5, 1.5}, tanhl, NULL},
    {"asinh(x)", {2.5, 1.5}, asinhl, NULL},  {"acosh(x)", {2.5, 1.5}, acoshl, NULL},
    {"atanh(x)", {2.5, 1.5}, atanhl, NULL},  {"sigmoid(x)", {2, 2}, sigmoid, NULL},
    {"swish(x)", {4, 4}, swish, NULL},       {"mish(x)", {4, 4}, mish, NULL},
    {"softplus(x)", {4, 4}, softplus, NULL}, {"pow(x, y)", {2.5, 1.5}, NULL, powl},
    {"xlogy(x, y)", {4, 4}, NULL, xlogy},    {"logaddexp(x, y)", {4, 4}, NULL, logaddexp},
};

static void check(const Setting *setting, const Function *function) {
    evaluate(setting, function->text);
    for (int i = 0; i < batch.count; i++) {
        long double wanted = function->unary ? function->unary(batch.x[i])
                                             : function->binary(batch.x[i], batch.y[i]);
        double ulps = function->ulps[setting->type == LW_FLOAT64];
        /* The bound of logaddexp is in places of its larger argument, if those are larger. */
        if (function->binary == logaddexp && isnormal(wanted) &&
            isnormal(fmax(batch.x[i], batch.y[i])))
            ulps = ldexp(ulps, MAX(0, ilogb(fmax(batch.x[i], batch.y[i])) - ilogbl(wanted)));
        expect(setting, function->text, i, wanted, ulps);
    }
}

/* The ends of the format, where results overflow and underflow, and where methods change. */
static int list_edges(const Setting *setting, double *edges) {
    double epsilon = ldexp(1, 1 - setting->digits);
    double largest = ldexp(2 - epsilon, setting->highest);
    double smallest = ldexp(1, setting->lowest);
    const double magnitudes[] = {0,
                                 smallest,
                                 3 * smallest,
                                 smallest / epsilon,
                                 0x1p-140,
                                 epsilon,
                                 0.5,
                                 1 - epsilon,
                                 1 - epsilon / 2,
                                 1,
                                 1 + epsilon,
                                 2,
                                 3,
                                 4,
                                 5,
                                 20,
                                 30,
                                 50,
                                 200,
                                 0x1p60,
                                 0x1.01p60,
                                 1 / epsilon + 1,
                                 2 / epsilon,
                                 largest,
                                 INFINITY,
                                 NAN,
                                 log(largest) - 0.01,
                                 log(largest) + 0.01,
                                 log(largest) + 0.69,
                                 log(largest) + 0.7,
                                 -log(smallest) - 3,
                                 -log(smallest) + 3,
                                 setting->highest + 0.99,
                                 setting->highest + 1};
    int count = 0;
    for (int i = 0; i < COUNT_OF(magnitudes); i++) {
        edges[count++] = magnitudes[i];
        edges[count++] = -magnitudes[i];
    }
    return count;
}

static void check_edges(const Setting *setting) {
    double edges[128];
    int count = list_edges(setting, edges);
    for (int f = 0; f < COUNT_OF(functions); f++) {
        batch.count = 0;
        for (int j = 0; j < (functions[f].unary ? 1 : count); j++) {
            for (int i = 0; i < count; i++)
                add(setting, edges[i], edges[j]);
        }
        check(setting, &functions[f]);
    }
}

/* An odd lane may send its whole vector through a cold region. */
static void check_neighbours(const Setting *setting) {
    enum { LENGTH = 67 };
    double edges[128];
    int count = list_edges(setting, edges);
    for (int f = 0; f < COUNT_OF(functions); f++) {
        batch.count = 0;
        for (int i = 0; i < LENGTH; i++)
            add(setting, 0.03 * (i + 1), 1.7 - 0.041 * i);
        evaluate(setting, functions[f].text);
        static Batch alone;
        alone = batch;
        for (int e = 0; e < 2 * count; e++) {
            int odd = e % LENGTH;
            (e < count ? batch.x : batch.y)[odd] = rounded(setting, edges[e % count]);
            evaluate(setting, functions[f].text);
            batch.x[odd] = alone.x[odd];
            batch.y[odd] = alone.y[odd];
            for (int i = 0; i < LENGTH; i++) {
                if (i != odd)
                    expect(setting, functions[f].text, i, alone.result[i], 0);
            }
        }
    }
}

/* Takes x as the argument and y as the exact result. */
static void expect_y(const Setting *setting, const char *text) {
    evaluate(setting, text);
    for (int i = 0; i < batch.count; i++)
        expect(setting, text, i, batch.y[i], 0);
    batch.count = 0;
}

static void check_exact_exponentials_and_logarithms(const Setting *setting) {
    for (int n = setting->lowest; n <= setting->highest; n++)
        add(setting, n, ldexp(1, n));
    expect_y(setting, "exp2(x)");
    for (int n = setting->lowest; n <= setting->highest; n++)
        add(setting, ldexp(1, n), n);
    expect_y(setting, "log2(x)");
    double power = 1;
    for (int n = 0; n <= (setting->type == LW_FLOAT32 ? 10 : 22); n++) {
        add(setting, power, n);
        power *= 10;
    }
    expect_y(setting, "log10(x)");
}

/* A representable power is (m^d 2^(e d))^(n / d), for an odd m and a power of two d. */
static void check_exact_powers(const Setting *setting) {
    static double wanted[CAPACITY];
    Random random = {1};
    while (batch.count < CAPACITY) {
        int d = 1 << random_between(&random, 0, 3);
        int n = (int)random_between(&random, 1, setting->digits / 2);
        int bits = setting->digits / MAX(n, d);
        double m = (double)(random_between(&random, 0, (INT64_C(1) << bits) - 1) | 1);
        int reach = (setting->highest - setting->digits) / MAX(n, d);
        int e = (int)random_between(&random, setting->lowest / MAX(n, d), reach);
        long double root = ldexpl(d == 1 && batch.count % 2 ? -m : m, e);
        long double base = 1;
        long double power = 1;
        for (int i = 0; i < MAX(n, d); i++) {
            base *= i < d ? root : 1;
            power *= i < n ? root : 1;
        }
        bool invert = m == 1 && rounded(setting, 1 / power) == 1 / power;
        wanted[batch.count] = (double)(invert ? 1 / power : power);
        add(setting, (double)base, (double)(invert ? -n : n) / d);
    }
    evaluate(setting, "pow(x, y)");
    for (int i = 0; i < batch.count; i++)
        expect(setting, "pow(x, y)", i, wanted[i], 0);
}

static void add_random(const Setting *setting, Random *random, int low_exponent, int high_exponent,
                       double y) {
    while (batch.count < CAPACITY) {
        double fraction = ldexp((double)(int64_t)random_bits(random), -63);
        add(setting, ldexp(fraction, (int)random_between(random, low_exponent, high_exponent)), y);
    }
}

/* Products, quotients and roots of floats are not rounded twice by way of a double. */
static double simple_power(double x, double y) {
    if (!isfinite(x) || x == 0)
        return pow(x, y);
    return y == 2 ? x * x : y == 1 ? x : y == 0.5 ? sqrt(x) : 1 / x;
}

static void check_exponent_forms(const Setting *setting) {
    const double exponents[] = {2, 1, 0.5, -1, 0, 3, -0.5, -2, 4, 5, 1.5, 0.25, -2.75};
    enum { CORRECTLY_ROUNDED = 4 };
    Random random = {2};
    double edges[128];
    int count = list_edges(setting, edges);
    for (int k = 0; k < COUNT_OF(exponents); k++) {
        batch.count = 0;
        for (int i = 0; i < count; i++)
            add(setting, edges[i], exponents[k]);
        add_random(setting, &random, setting->lowest, setting->highest, exponents[k]);
        batch.count = 1000;
        check(setting, &(Function){"pow(x, y)", {2.5, 1.5}, NULL, powl});
        static Batch tensor;
        tensor = batch;
        for (int i = 0; k < CORRECTLY_ROUNDED && i < batch.count; i++)
            expect(setting, "pow(x, y)", i, simple_power(batch.x[i], exponents[k]), 0);
        char constant[32];
        (void)snprintf(constant, sizeof constant, "pow(x, %.2f)", exponents[k]);
        const char *forms[] = {"pow(x, s)", constant};
        for (int form = 0; form < COUNT_OF(forms); form++) {
            evaluate(setting, forms[form]);
            for (int i = 0; i < batch.count; i++)
                expect(setting, forms[form], i, tensor.result[i], 0);
        }
    }
}

static void check_ranges(const Setting *setting) {
    const char *claims[] = {"abs(tanh(x)) <= 1",
                            "(sigmoid(x) >= 0) & (sigmoid(x) <= 1)",
                            "cosh(x) >= 1",
                            "expm1(x) >= -1",
                            "where(x < 0, exp(x) <= 1, exp(x) >= 1)",
                            "softplus(x) >= maximum(x, 0)",
                            "abs(swish(x)) <= abs(x)",
                            "abs(mish(x)) <= abs(x)",
                            "acosh(1 + abs(x)) >= 0"};
    Random random = {3};
    for (int i = 0; i < COUNT_OF(claims); i++) {
        add_random(setting, &random, 3, 6, 1);
        expect_y(setting, claims[i]);
        add_random(setting, &random, -setting->digits, 3, 1);
        expect_y(setting, claims[i]);
    }
}

typedef struct Check {
    void (*run)(const Setting *);
} Check;

static void in_each_setting(void **state) {
    const Check *test = *state;
    const char *isas[] = {"portable", "avx2", "avx512", "neon"};
    for (int i = 0; i < COUNT_OF(isas); i++) {
        lw_context *context = NULL;
        lw_status status = lw_context_create(&(lw_context_options){.isa = isas[i]}, &context);
        if (i > 0 && status == LW_ERROR_UNSUPPORTED)
            continue;
        assert_int_equal(status, LW_OK);
        batch.count = 0;
        test->run(&(Setting){context, LW_FLOAT32, FLT_MANT_DIG, -149, 127});
        batch.count = 0;
        test->run(&(Setting){context, LW_FLOAT64, DBL_MANT_DIG, -1074, 1023});
        lw_context_destroy(context);
    }
}

#define CHECK(function)                                                                            \
    {                                                                                              \
        .name = #function, .test_func = in_each_setting, .initial_state = &(Check) {               \
            function                                                                               \
        }                                                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        CHECK(check_edges),
        CHECK(check_neighbours),
        CHECK(check_exact_exponentials_and_logarithms),
        CHECK(check_exact_powers),
        CHECK(check_exponent_forms),
        CHECK(check_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
