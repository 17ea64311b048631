/* The uncommon patterns: those that broadcast or take a diagonal, and those of vast shapes. */
#include "sparse/pattern.h"

uint64_t pattern_axes(const Pattern *pattern, bool *has_diagonal) {
    uint64_t axes = 0;
    *has_diagonal = false;
    for (int axis = 0; axis < pattern->tensor->tensor.rank; axis++) {
        if (pattern->axes[axis] != NO_AXIS) {
            *has_diagonal |= has_bit(axes, pattern->axes[axis]);
            axes |= bit(pattern->axes[axis]);
        }
    }
    return axes;
}

/* Sets the coordinates that the next entry has in the space. False if it is off the diagonal. */
static bool read_place(Reader *reader, int64_t *place) {
    const Pattern *pattern = reader->pattern;
    uint64_t seen = 0;
    for (int own = 0; own < pattern->tensor->tensor.rank; own++) {
        int axis = pattern->axes[own];
        if (axis == NO_AXIS)
            continue;
        int64_t index = reader_index(reader, own);
        if (has_bit(seen, axis) && place[axis] != index)
            return false;
        place[axis] = index;
        seen |= bit(axis);
    }
    return true;
}

static void step_along(const Space *space, uint64_t axes, int64_t *place) {
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        if (has_bit(axes, axis) && ++place[axis] < space->extents[axis])
            return;
        place[axis] = has_bit(axes, axis) ? 0 : place[axis];
    }
}

Pattern pattern_broadcast(Evaluation *evaluation, const Pattern *pattern, const Space *space) {
    check_indices(pattern);
    uint64_t lacking = ~pattern_axes(pattern, &(bool){false});
    int64_t copies = space_size(space, lacking);
    int64_t room = saturating_product(pattern->count, copies);
    int size = value_size(pattern);
    int width = 4;
    int *axes = SCRATCH(evaluation, int, space->rank);
    Outcome *made = SCRATCH(evaluation, Outcome, 1);
    for (int axis = 0; axis < space->rank; axis++) {
        made->extents[axis] = space->extents[axis];
        axes[axis] = space->extents[axis] == 1 ? NO_AXIS : axis;
        width = space->extents[axis] > INT32_MAX ? 8 : width;
    }
    lw_sparse *tensor = &made->sparse;
    *tensor =
        (lw_sparse){.tensor = {pool_take(evaluation->pool, room, size),
                               pattern->tensor->tensor.type, space->rank, made->extents, NULL, 0},
                    .index_type = width == 4 ? LW_INT32 : LW_INT64,
                    .indices = made->indices,
                    .fill = pattern->tensor->fill};
    for (int axis = 0; axis < space->rank; axis++)
        made->indices[axis] = pool_take(evaluation->pool, room, width);
    int64_t place[LW_MAX_RANK] = {0};
    for (Reader reader = reader_at(pattern, 0, pattern->count); reader.position < reader.end;
         reader.position++) {
        for (int64_t left = read_place(&reader, place) ? copies : 0; left > 0; left--) {
            for (int axis = 0; axis < space->rank; axis++)
                set_index(made->indices[axis], width, tensor->count, place[axis]);
            copy_element(size, tensor->tensor.data, tensor->count++, pattern->values,
                         reader.position);
            step_along(space, lacking, place);
        }
    }
    return pattern_of(tensor, pattern->name, axes);
}

const char *pattern_densify(Evaluation *evaluation, const Pattern *pattern, int64_t *strides) {
    const lw_tensor *tensor = &pattern->tensor->tensor;
    Space own = {.rank = MAX(tensor->rank, 1), .extents = {1}};
    int *axes = SCRATCH(evaluation, int, tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++) {
        own.extents[axis] = tensor->extents[axis];
        axes[axis] = own.extents[axis] == 1 ? NO_AXIS : axis;
    }
    space_set_order(&own, NULL, 0);
    Pattern sorted = pattern_of(pattern->tensor, pattern->name, axes);
    int size = value_size(pattern);
    int64_t count = space_size(&own, UINT64_MAX);
    int64_t own_strides[LW_MAX_RANK];
    char *dense = pool_take(evaluation->pool, count, size);
    const void *fill = pattern->tensor->fill ? pattern->tensor->fill : &(Element){0};
    pattern_make_canonical(evaluation, &sorted, &own);
    space_strides(&own, UINT64_MAX, size, own_strides);
    for (int64_t i = 0; i < count; i++)
        copy_element(size, dense, i, fill, 0);
    for (int64_t i = 0; i < sorted.count; i++) {
        char *element = dense;
        for (int axis = 0; axis < own.rank; axis++) {
            uint64_t field = bit(log2_up(own.extents[axis])) - 1;
            element += (int64_t)(sorted.keys[i] >> own.shifts[axis] & field) * own_strides[axis];
        }
        copy_element(size, element, 0, sorted.values, i);
    }
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (pattern->axes[axis] != NO_AXIS)
            strides[pattern->axes[axis]] += own_strides[axis];
    }
    return dense;
}

/* The entries of all the patterns, end to end, with as much of a key as they have so far. */
typedef struct Numbering {
    Evaluation *evaluation;
    const Pattern *patterns;
    int pattern_count;
    int64_t count, distinct;
    uint64_t *keys;
    int key_bits;
} Numbering;

/* Replaces each key by its rank among the distinct ones, which keeps their order in fewer bits. */
static void renumber(Numbering *numbering) {
    static const lw_sparse of_positions = {.tensor.type = LW_INT64};
    Pool *pool = numbering->evaluation->pool;
    int64_t *positions = pool_take(pool, numbering->count, sizeof *positions);
    for (int64_t i = 0; i < numbering->count; i++)
        positions[i] = i;
    Pattern all = {.tensor = &of_positions,
                   .count = numbering->count,
                   .values = (const char *)positions,
                   .keys = numbering->keys};
    pattern_sort(numbering->evaluation, &all, &(Space){.key_bits = numbering->key_bits}, false);
    numbering->distinct = 0;
    for (int64_t i = 0; i < all.count; i++) {
        numbering->distinct += i == 0 || all.keys[i] != all.keys[i - 1];
        numbering->keys[((const int64_t *)all.values)[i]] = (uint64_t)numbering->distinct - 1;
    }
    numbering->key_bits = log2_up(numbering->distinct);
    pool_drop(pool, all.values);
    pool_drop(pool, all.keys);
    pool_drop(pool, positions);
}

/* Appends `bits` bits of each entry's coordinate to its key; or, with a table, enters it there. */
static void take_coordinates(Numbering *numbering, int axis, int shift, int bits, int64_t *table) {
    uint64_t *key = numbering->keys;
    for (int i = 0; i < numbering->pattern_count; i++) {
        const Pattern *pattern = &numbering->patterns[i];
        int own = pattern->tensor->tensor.rank - 1;
        while (own >= 0 && pattern->axes[own] != axis)
            own--;
        for (Reader reader = reader_at(pattern, 0, pattern->count); reader.position < reader.end;
             reader.position++, key++) {
            int64_t index = own < 0 ? 0 : reader_index(&reader, own);
            if (table)
                table[*key] = index;
            else
                *key = *key << bits | ((uint64_t)index >> shift & (bit(bits) - 1));
        }
    }
    numbering->key_bits += bits;
}

void number_places(Evaluation *evaluation, Space *space, Pattern *patterns, int count) {
    Numbering numbering = {.evaluation = evaluation, .patterns = patterns, .pattern_count = count};
    for (int i = 0; i < count; i++) {
        check_indices(&patterns[i]);
        numbering.count += patterns[i].count;
    }
    numbering.keys = pool_take(evaluation->pool, numbering.count, sizeof(uint64_t));
    memset(numbering.keys, 0, (size_t)numbering.count * sizeof(uint64_t));
    for (int i = 0; i < space->rank; i++) {
        int axis = space->order[i];
        for (int left = log2_up(space->extents[axis]); left > 0;) {
            if (numbering.key_bits == MOST_KEY_BITS)
                renumber(&numbering);
            int bits = MIN(left, MOST_KEY_BITS - numbering.key_bits);
            left -= bits;
            take_coordinates(&numbering, axis, left, bits, NULL);
        }
    }
    renumber(&numbering);
    space->key_bits = numbering.key_bits;
    space->tables = SCRATCH(evaluation, int64_t *, space->rank);
    for (int axis = 0; axis < space->rank; axis++) {
        space->tables[axis] = pool_take(evaluation->pool, numbering.distinct, sizeof(int64_t));
        take_coordinates(&numbering, axis, 0, 0, space->tables[axis]);
    }
    const uint64_t *keys = numbering.keys;
    for (int i = 0; i < count; i++) {
        patterns[i].keys = keys;
        keys += patterns[i].count;
        pattern_sort(evaluation, &patterns[i], space, true);
    }
    pool_drop(evaluation->pool, numbering.keys);
}
