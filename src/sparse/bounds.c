/* Proves that a formula has one value at all absent places, without trying them.
 *
 * s / sqrt(r * c), with r along the rows and c along the columns, is zero wherever s is absent if
 * no r * c is zero, infinite or NaN, and the least and largest magnitudes in r and c show that. The
 * rows and columns that would spoil the proof are left out of it, and visited in full. */
#include <float.h>
#include <math.h>

#include "sparse/walk.h"

enum { MOST_TERMS = 256 };

typedef enum Knowledge {
    UNKNOWN,
    BOUNDED, /* finite, with a magnitude within the bounds */
    ZERO,    /* of either sign */
    STEADY   /* one value, which may be infinite or NaN */
} Knowledge;

typedef struct Bound {
    Knowledge knowledge;
    double least, most;
    bool may_be_negative;
} Bound;

/* A dense leaf that varies. */
typedef struct Vector {
    double *values;
    char *elements; /* the same in its own type */
    int64_t count;
    Bound bound; /* of the finite values other than zero */
    bool has_zeros, leaves_zeros_out;
} Vector;

typedef struct Proof {
    const Formula *formula;
    Vector *vectors; /* by leaf */
    double *samples; /* by term: its value for one choice from each vector */
    Bound *bounds;
} Proof;

static Bound bounded(double least, double most, bool may_be_negative) {
    return (Bound){BOUNDED, least, most, may_be_negative};
}

static bool is_finite(Bound x) {
    return x.knowledge != UNKNOWN && isfinite(x.most);
}

static bool is_zero(Bound x) {
    return x.knowledge != UNKNOWN && x.most == 0;
}

/* Of the exact result, for finite arguments. */
static Bound bound_operator(lw_op op, Bound x, Bound y, double y_sample) {
    bool either_sign = x.may_be_negative || y.may_be_negative;
    switch (op) {
    case LW_OP_ADD:
        return bounded(either_sign ? 0 : x.least + y.least, x.most + y.most, either_sign);
    case LW_OP_SUBTRACT:
        return bounded(0, x.most + y.most, true);
    case LW_OP_MULTIPLY:
    case LW_OP_SQUARE:
        return bounded(x.least * y.least, x.most * y.most, either_sign && op != LW_OP_SQUARE);
    case LW_OP_DIVIDE:
        return bounded(x.least / y.most, x.most / y.least, either_sign);
    case LW_OP_RECIPROCAL:
        return bounded(1 / x.most, 1 / x.least, either_sign);
    case LW_OP_MAXIMUM:
    case LW_OP_MINIMUM:
        return bounded(fmin(x.least, y.least), fmax(x.most, y.most), either_sign);
    case LW_OP_NEGATIVE:
    case LW_OP_ABS:
        return bounded(x.least, x.most, op == LW_OP_NEGATIVE);
    case LW_OP_EXP:
        return bounded(either_sign ? exp(-x.most) : 1, exp(x.most), false);
    case LW_OP_SIN:
    case LW_OP_COS:
    case LW_OP_TANH:
    case LW_OP_SIGMOID:
    case LW_OP_SIGN:
        return bounded(0, 1, true);
    case LW_OP_LOG:
    case LW_OP_LOG1P:
        return either_sign || (op == LW_OP_LOG && x.least == 0) ? (Bound){0}
                                                                : bounded(0, 750, true);
    case LW_OP_SQRT:
    case LW_OP_RSQRT:
    case LW_OP_POW: {
        double power = op == LW_OP_POW ? y_sample : op == LW_OP_SQRT ? 0.5 : -0.5;
        if ((op == LW_OP_POW && y.knowledge != STEADY) ||
            (x.may_be_negative && power != floor(power)))
            return (Bound){0};
        double ends[] = {pow(x.least, power), pow(x.most, power)};
        return bounded(fmin(ends[0], ends[1]), fmax(ends[0], ends[1]),
                       x.may_be_negative && fmod(power, 2) != 0);
    }
    default:
        return (Bound){0};
    }
}

/* Allows for rounding, underflow, overflow and wrapping in the type. */
static Bound in_type(Bound x, lw_type type) {
    if (type_kind(type) < KIND_FLOAT) {
        bool fits = is_finite(x) && type != LW_BOOL && x.most < (double)type_highest(type) / 2 &&
                    !(x.may_be_negative && type_is_unsigned(type));
        return fits ? bounded(floor(x.least * 0.99), x.most, x.may_be_negative)
                    : bounded(0, 0x1p64, type != LW_BOOL && !type_is_unsigned(type));
    }
    double largest = type == LW_FLOAT64 ? DBL_MAX : type == LW_FLOAT16 ? 65504 : FLT_MAX / 2;
    double smallest = type == LW_FLOAT64 ? DBL_MIN : type == LW_FLOAT16 ? 0x1p-14 : FLT_MIN;
    if (!is_finite(x) || !(x.most * 1.01 < largest))
        return (Bound){0};
    return bounded(x.least > smallest ? x.least * 0.99 : 0, x.most * 1.01 + smallest,
                   x.may_be_negative);
}

static Bound bound_term(const Proof *proof, const Term *term, double sample) {
    const Value *value = term->value;
    lw_op op = value->kind == VALUE_APPLY ? value->op : LW_OP_COPY;
    Bound steady = {STEADY, fabs(sample), fabs(sample), sample < 0};
    if (term->access >= 0) {
        const Vector *vector = &proof->vectors[term->access];
        Bound bound = vector->values ? vector->bound : steady;
        bound.least = vector->has_zeros && !vector->leaves_zeros_out ? 0 : bound.least;
        return bound;
    }
    Knowledge weakest = STEADY;
    for (int i = 0; i < value->argument_count; i++)
        weakest = MIN(weakest, proof->bounds[term->arguments[i]].knowledge);
    bool shows_sign = op == LW_OP_ATAN2 || op == LW_OP_COPYSIGN || op == LW_OP_SIGNBIT ||
                      op == LW_OP_NEXTAFTER || isinf(sample);
    if (weakest == STEADY || (weakest == ZERO && !shows_sign)) {
        steady.knowledge = sample == 0 ? weakest : STEADY;
        return steady;
    }
    int last = term->arguments[value->argument_count - 1];
    Bound x = proof->bounds[term->arguments[0]];
    Bound y = proof->bounds[last];
    if (op == LW_OP_WHERE && x.knowledge >= ZERO)
        return proof->bounds[term->arguments[is_zero(x) ? 2 : 1]];
    bool are_finite = is_finite(x) && is_finite(y);
    bool annihilates = op == LW_OP_MULTIPLY || op == LW_OP_LOGICAL_AND || op == LW_OP_BITWISE_AND;
    if (are_finite &&
        (annihilates ? is_zero(x) || is_zero(y) : op == LW_OP_DIVIDE && is_zero(x) && y.least > 0))
        return (Bound){.knowledge = ZERO};
    if (value->kind == VALUE_APPLY)
        x = are_finite ? bound_operator(op, x, y, proof->samples[last]) : (Bound){0};
    return in_type(x, value->type);
}

static bool is_proved(const Proof *proof) {
    const Formula *formula = proof->formula;
    for (int i = 0; i < formula->term_count; i++)
        proof->bounds[i] = bound_term(proof, &formula->terms[i], proof->samples[i]);
    return proof->bounds[formula->term_count - 1].knowledge >= ZERO;
}

/* Returns an element to stand for the vector, or NULL if it has none that is finite and not zero.
 */
static const char *scan_vector(const Binding *binding, int leaf, Vector *vector) {
    Evaluation *evaluation = binding->evaluation;
    const Input *input = &binding->inputs[leaf];
    lw_type type = binding->formula->leaves[leaf].type;
    Binding along = binding_along(binding, input->axes);
    Binding alone = binding_of_input(&along, *input, type);
    const char *typical = NULL;
    vector->count = space_size(&along.space, UINT64_MAX);
    vector->elements = write_dense(&alone, type, NULL, 0);
    vector->values = pool_take(evaluation->pool, vector->count, sizeof(double));
    vector->bound = bounded(INFINITY, 0, false);
    run_here(evaluation, cast_kernel(evaluation->compiler, evaluation->scope, type, LW_FLOAT64),
             (PortArgument[]){{vector->elements, 0}, {(char *)vector->values, 0}}, vector->count);
    for (int64_t i = vector->count - 1; i >= 0; i--) {
        double size = fabs(vector->values[i]);
        vector->has_zeros |= size == 0;
        if (size == 0 || !isfinite(size))
            continue;
        vector->bound = bounded(MIN(vector->bound.least, size), MAX(vector->bound.most, size),
                                vector->bound.may_be_negative || vector->values[i] < 0);
        typical = vector->elements + i * input->size;
    }
    return typical;
}

static bool is_left_out(const Vector *vector, int64_t i) {
    return !isfinite(vector->values[i]) || (vector->leaves_zeros_out && vector->values[i] == 0);
}

static bool visit_left_out(Binding *binding, const Vector *vector, uint64_t axes) {
    Evaluation *evaluation = binding->evaluation;
    int rank = binding->space.rank;
    int64_t count = 0;
    for (int64_t i = 0; i < vector->count; i++)
        count += is_left_out(vector, i);
    if (count == 0)
        return true;
    Outcome *places = SCRATCH(evaluation, Outcome, 1);
    void *flags = memset(pool_take(evaluation->pool, count, 1), 1, (size_t)count);
    places->sparse = (lw_sparse){.tensor = {flags, LW_BOOL, rank, places->extents, NULL, 0},
                                 .count = count,
                                 .index_type = LW_INT64,
                                 .indices = places->indices};
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; stride *= places->extents[axis--]) {
        int64_t *indices = places->indices[axis] =
            pool_take(evaluation->pool, count, sizeof *indices);
        places->extents[axis] = has_bit(axes, axis) ? binding->space.extents[axis] : 1;
        for (int64_t i = 0; i < vector->count; i++) {
            if (is_left_out(vector, i))
                *indices++ = i / stride % places->extents[axis];
        }
    }
    return binding_add_places(binding, &places->sparse);
}

static bool prove_with(Proof *proof, Binding *binding, lw_type type, Element *fill) {
    Evaluation *evaluation = binding->evaluation;
    const Formula *formula = binding->formula;
    Binding sample = *binding;
    sample.inputs = SCRATCH(evaluation, Input, formula->leaf_count);
    PortArgument *ports =
        SCRATCH(evaluation, PortArgument, formula->leaf_count + formula->term_count);
    for (int i = 0; i < formula->leaf_count; i++) {
        const Input *input = &binding->inputs[i];
        sample.inputs[i].data =
            input->axes ? scan_vector(binding, i, &proof->vectors[i]) : input->data;
        ports[i].base = (char *)sample.inputs[i].data;
        proof->vectors[i].leaves_zeros_out = true;
        if (!sample.inputs[i].data)
            return false;
    }
    for (int i = 0; i < formula->term_count; i++)
        ports[formula->leaf_count + i].base = (char *)&proof->samples[i];
    run_here(evaluation, probe_kernel(evaluation->compiler, evaluation->scope, formula), ports, 1);
    if (!is_proved(proof))
        return false;
    for (int i = 0; i < formula->leaf_count; i++) {
        proof->vectors[i].leaves_zeros_out = false;
        proof->vectors[i].leaves_zeros_out = !is_proved(proof);
        if (!visit_left_out(binding, &proof->vectors[i], binding->inputs[i].axes))
            return false;
    }
    *fill = value_at_origin(&sample, type);
    return true;
}

bool prove_fill(Binding *binding, lw_type type, Element *fill) {
    Evaluation *evaluation = binding->evaluation;
    const Formula *formula = binding->formula;
    for (int i = 0; i < formula->term_count; i++) {
        if (i == MOST_TERMS || type_kind(formula->terms[i].value->type) == KIND_COMPLEX)
            return false;
    }
    Proof proof = {formula, SCRATCH(evaluation, Vector, formula->leaf_count),
                   SCRATCH(evaluation, double, formula->term_count),
                   SCRATCH(evaluation, Bound, formula->term_count)};
    bool is_found = prove_with(&proof, binding, type, fill);
    for (int i = formula->leaf_count - 1; i >= 0; i--) {
        pool_drop(evaluation->pool, proof.vectors[i].values);
        pool_drop(evaluation->pool, proof.vectors[i].elements);
    }
    return is_found;
}
