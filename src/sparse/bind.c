/* Finding where a formula's leaves are. */
#include "sparse/walk.h"

static const Element zero;

void require_modest(const Binding *binding, uint64_t axes, int size, const char *what) {
    const Space *space = &binding->space;
    if (saturating_product(space_size(space, axes), size) <= binding->evaluation->most_bytes)
        return;
    int64_t extents[LW_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < space->rank; axis++) {
        if (has_bit(axes, axis))
            extents[rank++] = space->extents[axis];
    }
    Text shape = {.arena = &binding->evaluation->scope->arena};
    text_print_shape(&shape, extents, rank);
    raise_error(LW_ERROR_LIMIT,
                "%s would be dense, of shape %.160s, which is over 100 MB and 16 times the size of "
                "the operands: use map_stored to visit only the stored entries, or to_dense first "
                "(in C, lw_sparse_map_expr or LW_DENSE)",
                what, shape.bytes);
}

static int add_pattern(Binding *binding, Pattern pattern) {
    if (binding->pattern_count == MOST_PATTERNS)
        raise_error(LW_ERROR_LIMIT, "the expression is past the limit of %d sparse views",
                    MOST_PATTERNS);
    return ARENA_PUSH(&binding->evaluation->scope->arena, binding->patterns, binding->pattern_count,
                      pattern);
}

/* `axes` has the space's axis for each of the tensor's whose extent is not 1; NULL is the same one.
 */
static Pattern view_of(Evaluation *evaluation, const lw_sparse *tensor, const char *name,
                       const uint8_t *axes) {
    int *own = SCRATCH(evaluation, int, tensor->tensor.rank);
    for (int axis = 0; axis < tensor->tensor.rank; axis++)
        own[axis] = tensor->tensor.extents[axis] == 1 ? NO_AXIS : axes ? *axes++ : axis;
    return pattern_of(tensor, name, own);
}

static Pattern view_of_operand(Evaluation *evaluation, int operand, const uint8_t *axes) {
    return view_of(evaluation, &evaluation->operands[operand],
                   evaluation->expr->operands[operand].name, axes);
}

/* How many entries the pattern has once it is broadcast, or -1 if it needs no change. */
static int64_t broadcast_count(const Space *space, const Pattern *pattern) {
    bool has_diagonal;
    uint64_t lacking = space_axes(space) & ~pattern_axes(pattern, &has_diagonal);
    if (!lacking && !has_diagonal)
        return -1;
    return saturating_product(pattern->count, space_size(space, lacking));
}

static bool can_hold(const Binding *binding, const Pattern *pattern, int64_t count) {
    int64_t bytes = saturating_product(count, value_size(pattern) + (int64_t)sizeof(int32_t));
    return bytes <= binding->evaluation->most_bytes;
}

bool binding_add_places(Binding *binding, const lw_sparse *places) {
    Pattern pattern = view_of(binding->evaluation, places, "", NULL);
    int64_t count = broadcast_count(&binding->space, &pattern);
    if (!can_hold(binding, &pattern, count))
        return false;
    if (places->count > 0)
        add_pattern(binding,
                    count < 0 ? pattern
                              : pattern_broadcast(binding->evaluation, &pattern, &binding->space));
    return true;
}

/* A sparse leaf that broadcasts is repeated, unless that would swamp the entries of the others. */
static void bind_broadcast(Binding *binding, Input *input, const Pattern *pattern, int64_t others) {
    int64_t count = broadcast_count(&binding->space, pattern);
    uint64_t axes = pattern_axes(pattern, &(bool){false});
    int64_t dense_count = 1;
    for (int axis = 0; axis < pattern->tensor->tensor.rank; axis++)
        dense_count = saturating_product(dense_count, pattern->tensor->tensor.extents[axis]);
    check_pointers(binding->evaluation);
    bool swamps = others >= 0 && count > MAX(4 * others + (1 << 16), dense_count);
    if (can_hold(binding, pattern, count) && !swamps) {
        input->pattern =
            add_pattern(binding, pattern_broadcast(binding->evaluation, pattern, &binding->space));
        return;
    }
    require_modest(binding, axes, input->size, "a sparse operand that broadcasts");
    input->data = pattern_densify(binding->evaluation, pattern, input->strides);
}

static void bind_dense_operand(const lw_tensor *tensor, const Leaf *leaf, Input *input) {
    int64_t dense_stride = input->size;
    input->data = tensor->data;
    for (int axis = tensor->rank - 1, own = leaf->value->rank; axis >= 0; axis--) {
        if (tensor->extents[axis] == 1)
            continue;
        int64_t *stride = &input->strides[leaf->axes[--own]];
        if (tensor->extents[axis] > 0)
            *stride += tensor->strides ? tensor->strides[axis] * input->size : dense_stride;
        dense_stride *= MAX(tensor->extents[axis], 1);
    }
}

static void bind_dense(Evaluation *evaluation, const Leaf *leaf, Input *input) {
    const Value *value = leaf->value;
    if (value->kind == VALUE_OPERAND) {
        bind_dense_operand(&evaluation->operands[value->operand].tensor, leaf, input);
    } else if (value->kind == VALUE_REDUCE) {
        input->data = evaluation->finished[value->id].data;
        for (int axis = 0; axis < value->rank; axis++)
            input->strides[leaf->axes[axis]] += evaluation->finished[value->id].strides[axis];
    } else {
        double *count = SCRATCH(evaluation, double, 1);
        *count = 1;
        for (int axis = 0; axis < value->space_rank; axis++)
            *count *= (double)evaluation->extents[value->dims[axis]];
        input->data = (const char *)count;
    }
}

static bool is_same_view(const Pattern *a, const Pattern *b) {
    return a->tensor == b->tensor &&
           memcmp(a->axes, b->axes, (size_t)a->tensor->tensor.rank * sizeof *a->axes) == 0;
}

Binding bind_formula(Evaluation *evaluation, const Formula *formula, int visited) {
    Binding binding = {.evaluation = evaluation,
                       .formula = formula,
                       .space = {.rank = MAX(formula->rank, 1), .extents = {1}},
                       .inputs = SCRATCH(evaluation, Input, formula->leaf_count)};
    for (int axis = 0; axis < formula->rank; axis++)
        binding.space.extents[axis] =
            formula->dims[axis] == NO_DIM ? 1 : evaluation->extents[formula->dims[axis]];
    if (visited >= 0)
        add_pattern(&binding, view_of_operand(evaluation, visited, NULL));
    Pattern *views = SCRATCH(evaluation, Pattern, formula->leaf_count);
    for (int i = 0; i < formula->leaf_count; i++) {
        const Leaf *leaf = &formula->leaves[i];
        Input *input = &binding.inputs[i];
        *input = (Input){.pattern = NO_PATTERN,
                         .size = type_size(leaf->type),
                         .strides = SCRATCH(evaluation, int64_t, binding.space.rank)};
        if (!leaf->is_sparse) {
            bind_dense(evaluation, leaf, input);
            continue;
        }
        views[i] = view_of_operand(evaluation, leaf->value->operand, leaf->axes);
        input->data = views[i].tensor->fill ? views[i].tensor->fill : zero.bytes;
        if (visited >= 0 && is_same_view(&views[i], &binding.patterns[0]))
            input->pattern = 0;
        else if (broadcast_count(&binding.space, &views[i]) < 0)
            input->pattern = add_pattern(&binding, views[i]);
    }
    int64_t entries = binding.pattern_count > 0 ? 0 : -1;
    for (int i = 0; i < binding.pattern_count; i++)
        entries += binding.patterns[i].count;
    for (int i = 0; i < formula->leaf_count; i++) {
        Input *input = &binding.inputs[i];
        if (formula->leaves[i].is_sparse && input->pattern == NO_PATTERN)
            bind_broadcast(&binding, input, &views[i], entries);
        const Leaf *leaf = &formula->leaves[i];
        for (int own = 0; input->pattern == NO_PATTERN && own < leaf->value->rank; own++) {
            int axis = leaf->axes[own];
            input->axes |= input->strides[axis] || binding.space.extents[axis] == 0 ? bit(axis) : 0;
        }
        binding.dense_axes |= input->axes;
    }
    return binding;
}

Binding binding_along(const Binding *binding, uint64_t axes) {
    Binding part = *binding;
    for (int axis = 0; axis < part.space.rank; axis++) {
        if (!has_bit(axes, axis))
            part.space.extents[axis] = 1;
    }
    part.pattern_count = 0;
    return part;
}

Binding binding_of_input(const Binding *binding, Input input, lw_type type) {
    Arena *arena = &binding->evaluation->scope->arena;
    Binding alone = binding_along(binding, UINT64_MAX);
    alone.formula = formula_of_leaf(arena, binding->formula, type);
    alone.inputs = arena_copy(arena, &input, sizeof input);
    alone.dense_axes = input.axes;
    return alone;
}
