/* Reductions: the entries are folded into one state for each result, and then the absent places.
 *
 * If the major axis is kept, each chunk has results of its own. Otherwise each has states for all
 * of them, which are merged in order. Chunks depend on the data alone, so threads change no bit. */
#include "sparse/states.h"
#include "sparse/walk.h"

enum { TILE = 256, USUAL_CHUNK = 32768, MOST_PARTS = 32 };

typedef struct Folding {
    Walk *walk;
    Folder folder;
    uint64_t kept; /* axes */
    int64_t slots;
    int64_t slot_strides[LW_MAX_RANK], index_strides[LW_MAX_RANK];
    bool keeps_major;
    Word *parts; /* unless it does */
    const char *absent;
    int64_t absent_step;
    const CpuKernel *cast;
    char *cast_scratch; /* by task, for the parts */
    int tasks;
    char *results;
    int size;
} Folding;

static int64_t cast_scratch_size(const Folding *folding) {
    return round_up((int64_t)folding->cast->scratch_size, CACHE_LINE);
}

/* `states` begins with that of slot `first`, and is followed by the other parts'. */
static void finish_slots(const Folding *folding, Word *states, int64_t first, int64_t end,
                         int parts, void *scratch) {
    const Folder *folder = &folding->folder;
    Word room[2 * TILE];
    for (; first < end; first += TILE, states += (int64_t)TILE * folder->words) {
        int count = (int)MIN(end - first, TILE);
        for (int part = 1; part < parts; part++)
            states_merge(folder, states, states + part * folding->slots * folder->words, count);
        const Word *results =
            states_finish(folder, states, folding->absent + first * folding->absent_step,
                          folding->absent_step, room, count);
        PortArgument ports[] = {{(char *)results, 0},
                                {folding->results + first * folding->size, 0}};
        run_kernel(folding->cast, ports, count, scratch);
    }
}

static void sum_by_runs(Cursor *cursor, const Folding *folding, const char *values, Word *states,
                        int64_t first) {
    const Routines *routines = cursor->walk->evaluation->routines;
    double sums[BLOCK + SLACK];
    if (!folding->keeps_major) {
        int32_t whole[] = {0, cursor->count};
        routines->sum_runs(sums, cursor->walk->size, values, whole, 1);
        states_take_sums(&folding->folder, states, NULL, 0, sums, whole, 1);
        return;
    }
    cursor_find_runs(cursor);
    routines->sum_runs(sums, cursor->walk->size, values, cursor->starts, cursor->runs);
    for (int run = 0; cursor->run_keys && run < cursor->runs; run++)
        cursor->offsets[run] = run_major(cursor, run);
    states_take_sums(&folding->folder, states, cursor->run_keys ? cursor->offsets : NULL,
                     cursor->run_keys ? first : first - cursor->first_major, sums, cursor->starts,
                     cursor->runs);
}

static void fold_block(Cursor *cursor, const Folding *folding, Word *states, int64_t first) {
    const Folder *folder = &folding->folder;
    const char *values = cursor_values(cursor, cursor->values);
    uint64_t kept = folding->kept;
    if (folder->op == LW_OP_SUM && type_kind(folder->type) == KIND_FLOAT && !folder->tree &&
        !(kept & ~bit(space_major(&cursor->walk->space)))) {
        sum_by_runs(cursor, folding, values, states, first);
        return;
    }
    int64_t indices[BLOCK];
    if (folder->has_index || folder->tree)
        memcpy(indices, cursor_offsets(cursor, folding->index_strides),
               (size_t)cursor->count * sizeof *indices);
    Indices slots = kept && !(kept & (kept - 1))
                        ? cursor_coordinates(cursor, __builtin_ctzll(kept))
                        : (Indices){cursor_offsets(cursor, folding->slot_strides), 8};
    states_take(folder, states, slots, first, values, indices, cursor->count);
}

static int64_t first_slot(const Folding *folding, int chunk) {
    const Walk *walk = folding->walk;
    return walk->chunks.majors[chunk] * folding->slot_strides[space_major(&walk->space)];
}

static void fold_chunk(Cursor *cursor, void *argument) {
    const Folding *folding = argument;
    int64_t first = first_slot(folding, cursor->chunk);
    int64_t end = folding->keeps_major ? first_slot(folding, cursor->chunk + 1) : folding->slots;
    Word *states = folding->keeps_major
                       ? (Word *)((char *)cursor->spare + cast_scratch_size(folding))
                       : folding->parts + cursor->chunk * folding->slots * folding->folder.words;
    states_start(&folding->folder, states, end - first);
    while (cursor_next(cursor))
        fold_block(cursor, folding, states, first);
    if (folding->keeps_major)
        finish_slots(folding, states, first, end, 1, cursor->spare);
}

static void finish_share(void *argument, int32_t task) {
    const Folding *folding = argument;
    int64_t first = share_from(folding->slots, task, folding->tasks);
    finish_slots(folding, folding->parts + first * folding->folder.words, first,
                 share_from(folding->slots, task + 1, folding->tasks), folding->walk->chunks.count,
                 folding->cast_scratch + task * cast_scratch_size(folding));
}

/* Chunks whose states stay in the cache. */
static bool fold_by_major(Folding *folding) {
    Walk *walk = folding->walk;
    int64_t chunks = MAX(divide_up(walk->entries, USUAL_CHUNK),
                         (int64_t)MIN(walk_nanoseconds(walk) / TASK_NANOSECONDS, 8));
    walk_cut(walk, (int)MIN(chunks > 1 ? round_up(chunks, 2) : 1, 1 << 20));
    int64_t most_slots = 0;
    for (int chunk = 0; chunk < walk->chunks.count; chunk++)
        most_slots = MAX(most_slots, first_slot(folding, chunk + 1) - first_slot(folding, chunk));
    walk->spare_bytes =
        cast_scratch_size(folding) + most_slots * folding->folder.words * (int64_t)sizeof(Word);
    return walk_run(walk, fold_chunk, folding);
}

/* Each part costs a state for every result, so there are more where entries outnumber those. */
static bool fold_in_parts(Folding *folding) {
    Walk *walk = folding->walk;
    Evaluation *evaluation = walk->evaluation;
    int parts = 1;
    while (!folding->folder.has_index && !folding->folder.tree && parts < MOST_PARTS &&
           walk_nanoseconds(walk) / parts >= 2 * TASK_NANOSECONDS &&
           walk->entries / (3 * parts * parts * parts) >= folding->slots)
        parts *= 2;
    walk_cut(walk, parts);
    folding->parts = pool_take(evaluation->pool, folding->slots,
                               (int64_t)sizeof(Word) * walk->chunks.count * folding->folder.words);
    bool is_done = walk_run(walk, fold_chunk, folding);
    if (is_done) {
        folding->tasks = tasks_worth(evaluation, 0.2 * (double)(folding->slots * parts));
        folding->cast_scratch =
            pool_take(evaluation->pool, folding->tasks, cast_scratch_size(folding));
        run_shares(evaluation, folding->tasks, finish_share, folding);
        pool_drop(evaluation->pool, folding->cast_scratch);
    }
    pool_drop(evaluation->pool, folding->parts);
    return is_done;
}

static void count_places(Folding *folding, const Value *value) {
    const Space *space = &folding->walk->space;
    Folder *folder = &folding->folder;
    folder->places = 1;
    folder->place_bits = 1;
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        bool is_reduced = axis >= value->rank;
        folding->index_strides[axis] = is_reduced ? (int64_t)folder->place_bits : 0;
        folder->places *= is_reduced ? (double)space->extents[axis] : 1;
        folder->is_vast |= __builtin_mul_overflow(folder->place_bits,
                                                  is_reduced ? (uint64_t)space->extents[axis] : 1,
                                                  &folder->place_bits);
    }
    folder->is_vast = (folder->is_vast || folder->place_bits > INT64_MAX) &&
                      space_size(space, ~folding->kept) > 0;
    if (folder->has_index && folder->is_vast)
        raise_error(LW_ERROR_LIMIT, "%s over 2^63 elements or more has no index that fits int64",
                    op_info(value->op)->name);
}

static Binding densified(const Binding *binding, lw_type type) {
    Evaluation *evaluation = binding->evaluation;
    require_modest(binding, UINT64_MAX, type_size(type), "the argument of a reduction");
    Space space = binding->space;
    Input input = {NO_PATTERN, type_size(type), write_dense(binding, type, NULL, 0),
                   SCRATCH(evaluation, int64_t, space.rank), space_axes(&space)};
    space_set_order(&space, NULL, 0);
    space_strides(&space, UINT64_MAX, input.size, input.strides);
    return binding_of_input(binding, input, type);
}

static bool is_zero(const Element *element, lw_type type) {
    if (type_kind(type) == KIND_INTEGER)
        return memcmp(element, &(Element){0}, sizeof *element) == 0;
    int size = type_size(type_real(type));
    return real_at(size, element, 0) == 0 && real_at(size, element, 1) == 0;
}

/* What the places with no entry hold. */
typedef enum Absence {
    ABSENT_NONE, /* there are none: the argument is dense */
    ABSENT_SAME,
    ABSENT_BY_RESULT,
    ABSENT_BY_INDEX
} Absence;

static bool tree_pays(const Binding *binding, uint64_t kept) {
    enum { NODE_BYTES = 2 * sizeof(((Folder *)NULL)->identity), GAP_COST = 8 };
    int64_t places = space_size(&binding->space, ~kept);
    int64_t steps = places;
    if (binding->dense_axes & kept || places > binding->evaluation->most_bytes / NODE_BYTES)
        return false;
    for (int i = 0; i < binding->pattern_count; i++)
        steps += binding->patterns[i].count;
    return space_size(&binding->space, UINT64_MAX) / GAP_COST > steps;
}

static Absence find_absence(Binding *binding, uint64_t kept, lw_type type, Element *fill) {
    lw_type own_type = formula_type(binding->formula);
    if (binding->pattern_count == 0)
        return ABSENT_NONE;
    if (binding->dense_axes && !(binding->dense_axes & ~kept))
        return ABSENT_BY_RESULT;
    if (find_fill(binding, own_type, fill)) {
        *fill = cast_element(binding->evaluation, *fill, own_type, type);
        return ABSENT_SAME;
    }
    return tree_pays(binding, kept) ? ABSENT_BY_INDEX : ABSENT_NONE;
}

/* The values of the absent places along a set of axes, in the walk's order. */
static const char *absent_along(const Walk *walk, uint64_t axes, lw_type type) {
    Binding absent = binding_along(walk->binding, axes);
    int order[LW_MAX_RANK];
    for (int i = 0; i < walk->space.rank; i++)
        order[i] = walk->space.order[i];
    return write_dense(&absent, type, order, walk->space.rank);
}

Finished fold_value(Evaluation *evaluation, const Value *value) {
    Binding binding = bind_formula(evaluation, evaluation->formulas->reductions[value->id], -1);
    const Value *argument = value->arguments[0].value;
    bool has_index = value->op == LW_OP_ARGMAX || value->op == LW_OP_ARGMIN;

    lw_type type = folder_type(value->op, has_index ? argument->type : value->type);
    Walk walk;
    Folding folding = {.walk = &walk, .kept = bit(value->rank) - 1, .size = type_size(value->type)};
    require_modest(&binding, folding.kept, folding.size, "the result of a reduction");

    Element fill = {0};
    const void *temporary = NULL;
    Absence absence = find_absence(&binding, folding.kept, type, &fill);
    if (absence == ABSENT_NONE && binding.pattern_count > 0) {
        binding = densified(&binding, type);
        temporary = binding.inputs[0].data;
    }
    if (absence == ABSENT_NONE) {
        require_modest(&binding, UINT64_MAX, 1, "the argument of a reduction");
        walk_all(&walk, &binding, NULL, 0);
    } else if ((has_index || absence == ABSENT_BY_INDEX) && value->space_rank > value->rank + 1) {
        walk_entries(&walk, &binding, NULL, 0); /* so that indices rise */
    } else {
        walk_as_stored(&walk, &binding);
    }
    bool adds_nothing = absence == ABSENT_SAME && value->op == LW_OP_SUM && is_zero(&fill, type);
    folder_init(&folding.folder, value->op, value->nan, type,
                absence != ABSENT_NONE && !adds_nothing);
    count_places(&folding, value);
    folding.absent = fill.bytes;
    if (absence == ABSENT_BY_RESULT) {
        temporary = folding.absent = absent_along(&walk, folding.kept, type);
        folding.absent_step = type_size(type);
    } else if (absence == ABSENT_BY_INDEX) {
        const char *values = absent_along(&walk, ~folding.kept, type);
        Word *tree = pool_take(evaluation->pool, (int64_t)folding.folder.place_bits,
                               (int64_t)sizeof(Word) * 2 * folding.folder.words);
        folder_plant_tree(&folding.folder, tree, values);
        pool_drop(evaluation->pool, values);
        temporary = tree;
    }
    walk_set_kernel(&walk, type, TEST_NONE, NULL);
    folding.slots = space_size(&walk.space, folding.kept);
    folding.keeps_major = has_bit(folding.kept, space_major(&walk.space));
    space_strides(&walk.space, folding.kept, 1, folding.slot_strides);
    folding.results = pool_take(evaluation->pool, folding.slots, folding.size);
    folding.cast = cast_kernel(evaluation->compiler, evaluation->scope, folding.folder.result_type,
                               value->type);
    while (!(folding.keeps_major ? fold_by_major : fold_in_parts)(&folding))
        continue;
    pool_drop(evaluation->pool, temporary);
    int64_t *strides = SCRATCH(evaluation, int64_t, walk.space.rank);
    space_strides(&walk.space, folding.kept, folding.size, strides);
    return (Finished){folding.results, strides};
}
