#include "loop/owners.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

enum { MOST_COST = 1 << 20, MOST_LINKS = 6 };

bool match_dims(const Dim *dims, const Dim *into, int count, uint8_t *modes) {
    uint64_t taken = 0;
    for (int i = 0; i < count; i++) {
        int place = 0;
        while (place < count && (has_bit(taken, place) || into[place] != dims[i]))
            place++;
        if (place == count)
            return false;
        taken |= bit(place);
        modes[i] = (uint8_t)place;
    }
    return true;
}

bool takes_diagonal(const uint8_t *modes, int count) {
    uint64_t seen = 0;
    for (int axis = 0; axis < count; axis++)
        seen |= bit(modes[axis]);
    return __builtin_popcountll(seen) < count;
}

int output_dims(const Output *output, Dim *dims) {
    int count = 0;
    for (int axis = 0; axis < output->rank; axis++) {
        if (output->dims[axis] != NO_DIM)
            dims[count++] = output->dims[axis];
    }
    return count;
}

bool output_is_finished_directly(const Owners *owners, const Output *output) {
    Dim dims[LW_MAX_RANK];
    const Value *value = output->edge.value;
    return owners->values[value->id].modes && output_dims(output, dims) == value->rank &&
           !takes_diagonal(output->edge.axes, value->rank);
}

static bool is_literal_two(const Value *value) {
    value = value->kind == VALUE_CAST ? value->arguments[0].value : value;
    const void *two = value->type == LW_INT64 ? (const void *)&(int64_t){2} : &(double){2};
    return value->kind == VALUE_CONSTANT && type_size(value->type) == 8 &&
           memcmp(value->constant, two, 8) == 0;
}

int value_cost(const Value *value) {
    if (value->kind == VALUE_APPLY && value->op == LW_OP_POW &&
        is_literal_two(value->arguments[1].value))
        return op_cost(LW_OP_SQUARE, value->type);
    if (value->kind == VALUE_APPLY)
        return op_cost(value->op, value->arguments[value->argument_count - 1].value->type);
    return value->kind == VALUE_CAST || value->kind == VALUE_BRANCH;
}

static void mark_live(const Graph *graph, Ownership *values) {
    for (int i = 0; i < graph->output_count; i++)
        values[graph->outputs[i].edge.value->id].is_live = true;
    for (int id = graph->value_count - 1; id >= 0; id--) {
        const Value *value = graph->values[id];
        for (int i = 0; values[id].is_live && i < value->argument_count; i++)
            values[value->arguments[i].value->id].is_live = true;
    }
}

static bool join_group(FoldGroup *group, const Value *value, uint8_t *modes) {
    const Value *first = group->members[0];
    int kept = value->rank;
    if (first->rank != kept || first->space_rank != value->space_rank ||
        !match_dims(value->dims, first->dims, kept, modes) ||
        !match_dims(value->dims + kept, first->dims + kept, value->space_rank - kept, modes + kept))
        return false;
    for (int axis = kept; axis < value->space_rank; axis++)
        modes[axis] += kept;
    return true;
}

/* Each key is a reduction's depth above its id. */
static int compare_keys(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void group_reductions(const Graph *graph, Owners *owners, Arena *scratch) {
    int64_t *keys = ARENA_NEW(scratch, int64_t, graph->value_count);
    int count = 0;
    for (int id = 0; id < graph->value_count; id++) {
        const Value *value = graph->values[id];
        Ownership *own = &owners->values[id];
        for (int i = 0; i < value->argument_count; i++)
            own->depth = MAX(own->depth, owners->values[value->arguments[i].value->id].depth);
        if (value->kind == VALUE_REDUCE && own->is_live)
            keys[count++] = (int64_t)++own->depth << 32 | id;
    }
    qsort(keys, (size_t)count, sizeof *keys, compare_keys);

    int first_of_depth = 0;
    for (int i = 0; i < count; i++) {
        const Value *value = graph->values[(int32_t)keys[i]];
        uint8_t *modes = ARENA_NEW(scratch, uint8_t, value->space_rank);
        if (i > 0 && keys[i] >> 32 != keys[i - 1] >> 32)
            first_of_depth = owners->group_count;
        int index = first_of_depth;
        while (index < owners->group_count && !join_group(&owners->groups[index], value, modes))
            index++;
        if (index == owners->group_count) {
            ARENA_PUSH(scratch, owners->groups, owners->group_count, (FoldGroup){0});
            match_dims(value->dims, value->dims, value->space_rank, modes);
        }
        FoldGroup *group = &owners->groups[index];
        ARENA_PUSH(scratch, group->members, group->member_count, value);
        owners->values[value->id].group = index;
        owners->values[value->id].modes = modes;
    }
}

/* A finishing pass takes on whatever follows from its reductions element by element. */
static const uint8_t *inherited_modes(const Owners *owners, const Value *value, int group,
                                      Arena *scratch) {
    const uint8_t *modes = NULL;
    for (int i = 0; i < value->argument_count; i++) {
        const Edge *edge = &value->arguments[i];
        const Ownership *argument = &owners->values[edge->value->id];
        if (argument->group != group)
            continue;
        if (!argument->modes || edge->value->rank != value->rank ||
            takes_diagonal(edge->axes, value->rank))
            return NULL;
        uint8_t *implied = ARENA_NEW(scratch, uint8_t, value->rank);
        for (int axis = 0; axis < value->rank; axis++)
            implied[edge->axes[axis]] = argument->modes[axis];
        if (modes && memcmp(modes, implied, (size_t)value->rank) != 0)
            return NULL;
        modes = implied;
    }
    return modes;
}

static void require_result(Owners *owners, const Value *value, Arena *scratch) {
    Ownership *own = &owners->values[value->id];
    if (!own->modes || own->is_result)
        return;
    own->is_result = true;
    FoldGroup *group = &owners->groups[own->group];
    ARENA_PUSH(scratch, group->results, group->result_count, value);
}

static void place_value(Owners *owners, const Value *value, Arena *scratch) {
    Ownership *own = &owners->values[value->id];
    if (value->kind != VALUE_REDUCE) {
        own->group = -1;
        for (int i = 0; i < value->argument_count; i++)
            own->group = MAX(own->group, owners->values[value->arguments[i].value->id].group);
        own->modes = own->group < 0 ? NULL : inherited_modes(owners, value, own->group, scratch);
    }
    own->cost = value_cost(value);
    for (int i = 0; i < value->argument_count; i++) {
        const Value *argument = value->arguments[i].value;
        const Ownership *theirs = &owners->values[argument->id];
        if (value->kind == VALUE_REDUCE || !own->modes || theirs->group != own->group)
            require_result(owners, argument, scratch);
        if (theirs->modes || argument->rank != value->rank)
            continue;
        own->cost = MIN(own->cost + theirs->cost, MOST_COST);
        own->links = MAX(own->links, theirs->links + (own->depth > theirs->depth));
    }
    own->is_checkpoint = own->links >= MOST_LINKS;
    own->links %= MOST_LINKS;
}

Owners find_owners(const Graph *graph, Arena *scratch) {
    Owners owners = {.values = ARENA_NEW(scratch, Ownership, graph->value_count)};
    mark_live(graph, owners.values);
    group_reductions(graph, &owners, scratch);
    for (int id = 0; id < graph->value_count; id++) {
        if (owners.values[id].is_live)
            place_value(&owners, graph->values[id], scratch);
    }
    for (int i = 0; i < graph->output_count; i++) {
        if (!output_is_finished_directly(&owners, &graph->outputs[i]))
            require_result(&owners, graph->outputs[i].edge.value, scratch);
    }
    return owners;
}
