/* Making results from a walk's blocks.
 *
 * Each chunk writes to a section of the arrays that has room for all it could keep, and the gaps
 * between the sections are closed at the end. */
#include "sparse/walk.h"

typedef struct Array {
    char *data;
    int size;
    char *final; /* `data`, or a shorter array to move to */
} Array;

typedef struct Writer {
    Walk *walk;
    bool needs_first_pattern; /* only its entries are kept */
    int bounding;             /* a pattern that has room for all that is kept, or NO_PATTERN */
    atomic_bool overflowed;   /* although that was only a guess */
    bool stages; /* values are made in the nearest cache and copied, which is faster for many */
    bool streams;
    int width;
    Array arrays[1 + LW_MAX_RANK]; /* the values, and then the indices along `axes` */
    int axes[LW_MAX_RANK];
    int axis_count;
    void *pointers;  /* or NULL */
    int64_t *starts; /* of the sections */
    int64_t *counts;
    int tasks;
} Writer;

/* How far a chunk has got. */
typedef struct Progress {
    int64_t written;
    int64_t next_major; /* the first whose pointer is not set */
    int64_t end_major;
} Progress;

/* Returns how many of the block's entries are kept. Unless that is all, `flagged` says which. */
static int select_entries(Cursor *cursor, const Writer *writer) {
    const Walk *walk = cursor->walk;
    if (walk->test == TEST_NONE)
        return cursor->count;
    if (writer->needs_first_pattern && walk->kind == WALK_MERGE) {
        for (int word = 0; word * 64 < cursor->count; word++)
            cursor->flagged[word] &= cursor->presence[0][word];
    }
    return walk->evaluation->routines->count_bits(cursor->flagged, cursor->count);
}

static void put(const Writer *writer, char *out, const void *from, int64_t bytes) {
    if (writer->streams)
        writer->walk->evaluation->routines->stream(out, from, (size_t)bytes);
    else if (from != out)
        memcpy(out, from, (size_t)bytes);
}

static void write_indices(Cursor *cursor, const Writer *writer, int axis, char *out, int kept) {
    const Walk *walk = cursor->walk;
    const Space *space = &walk->space;
    const Routines *routines = walk->evaluation->routines;
    int width = writer->width;
    void *room = writer->streams ? (void *)cursor->staged : out;
    Indices along = {room, width};
    if (cursor->keys && !space->tables) {
        routines->decode(room, width, cursor->keys, space->shifts[axis] + walk->tag_bits,
                         log2_up(space->extents[axis]), kept);
    } else {
        along = cursor_coordinates(cursor, axis);
        if (kept < cursor->count) {
            void *to = along.width == width ? room : cursor->offsets;
            routines->compress(to, along.width, along.data, cursor->flagged, cursor->count);
            along.data = to;
        }
    }
    if (along.width != width)
        routines->copy_indices(room, width, along, 0, kept);
    put(writer, out, along.width == width ? along.data : room, (int64_t)kept * width);
}

/* Sets the pointers of the runs, and of the empty rows before each. A few more are set than need be
 * and overwritten later, which spares a branch that could not be predicted. */
ALWAYS_INLINE void write_scattered_pointers(int width, const Cursor *cursor,
                                            void *restrict pointers, Progress *progress) {
    enum { GROUP = 8 };
    int64_t next = progress->next_major;
    for (int run = 0; run < cursor->runs; run++) {
        int64_t start = progress->written + cursor->starts[run];
        int64_t major = (int64_t)(cursor->run_keys[cursor->starts[run]] >> cursor->run_shift);
        if (major + GROUP < progress->end_major) {
            do {
                for (int i = 0; i < GROUP; i++)
                    set_index(pointers, width, next + i, start);
                next += GROUP;
            } while (next <= major);
        }
        for (; next <= major; next++)
            set_index(pointers, width, next, start);
        next = major + 1;
    }
    progress->next_major = next;
}

static void skip_empty_rows(const Writer *writer, Progress *progress, int64_t end) {
    for (; progress->next_major < end; progress->next_major++)
        set_index(writer->pointers, writer->width, progress->next_major, progress->written);
}

static void write_pointers(Cursor *cursor, const Writer *writer, Progress *progress, int kept) {
    const Routines *routines = cursor->walk->evaluation->routines;
    if (cursor->walk->kind == WALK_ROWS) {
        if (kept < cursor->count)
            routines->rank_places(cursor->starts, cursor->runs, cursor->flagged);
        skip_empty_rows(writer, progress, cursor->first_major);
        int64_t done = progress->next_major - cursor->first_major;
        routines->copy_indices((char *)writer->pointers + progress->next_major * writer->width,
                               writer->width, (Indices){cursor->starts + done, 4},
                               progress->written, cursor->runs - done);
        progress->next_major += cursor->runs - done;
        return;
    }
    cursor_find_runs(cursor);
    WITH_WIDTH(writer->width, write_scattered_pointers, cursor, writer->pointers, progress);
}

/* Gives a block of a walk over all places the keys that other blocks have. */
static void give_keys(Cursor *cursor) {
    const Space *space = &cursor->walk->space;
    int64_t strides[LW_MAX_RANK];
    for (int axis = 0; axis < space->rank; axis++)
        strides[axis] = (int64_t)bit(space->shifts[axis]);
    cursor_offsets(cursor, strides);
    cursor->keys = (uint64_t *)cursor->offsets;
}

static void write_block(Cursor *cursor, Writer *writer, Progress *progress) {
    const Walk *walk = cursor->walk;
    const Routines *routines = walk->evaluation->routines;
    int count = cursor->count;
    char *out = writer->arrays[0].data + progress->written * walk->size;
    char *room = writer->stages ? cursor->values : out;
    bool has_room = progress->written + count <= writer->starts[cursor->chunk + 1];
    const char *values = cursor_values(cursor, has_room ? room : cursor->values);
    int kept = select_entries(cursor, writer);
    if (kept == 0)
        return;
    if (progress->written + kept > writer->starts[cursor->chunk + 1]) {
        writer->overflowed = true;
        cursor_give_up(cursor, walk->pattern_count);
        return;
    }
    if (kept < count)
        routines->compress(room, walk->size, values, cursor->flagged, count);
    put(writer, out, kept < count ? room : values, (int64_t)kept * walk->size);
    if (walk->kind == WALK_ALL)
        give_keys(cursor);
    if (cursor->keys && kept < count) {
        routines->compress(cursor->keys, sizeof *cursor->keys, cursor->keys, cursor->flagged,
                           count);
        cursor->count = kept;
    }
    for (int i = 0; i < writer->axis_count; i++)
        write_indices(cursor, writer, writer->axes[i],
                      writer->arrays[1 + i].data + progress->written * writer->width, kept);
    if (writer->pointers)
        write_pointers(cursor, writer, progress, kept);
    cursor->count = count;
    progress->written += kept;
}

static void write_chunk(Cursor *cursor, void *argument) {
    Writer *writer = argument;
    const int64_t *majors = cursor->walk->chunks.majors + cursor->chunk;
    Progress progress = {writer->starts[cursor->chunk], majors[0], majors[1]};
    while (cursor_next(cursor))
        write_block(cursor, writer, &progress);
    if (writer->pointers)
        skip_empty_rows(writer, &progress, progress.end_major);
    if (writer->streams)
        stream_fence();
    writer->counts[cursor->chunk] = progress.written - writer->starts[cursor->chunk];
}

static void count_chunk(Cursor *cursor, void *argument) {
    const Writer *writer = argument;
    int64_t count = 0;
    while (cursor_next(cursor)) {
        cursor_values(cursor, cursor->values);
        count += select_entries(cursor, writer);
    }
    writer->counts[cursor->chunk] = count;
}

/* Sets the sections, and returns the room that they take. */
static int64_t plan_sections(Writer *writer) {
    Walk *walk = writer->walk;
    walk_cut(walk, 0);
    const Chunks *chunks = &walk->chunks;
    writer->bounding = writer->needs_first_pattern ? 0
                       : writer->overflowed        ? NO_PATTERN
                                                   : guess_factor(walk);
    writer->starts = SCRATCH(walk->evaluation, int64_t, chunks->count + 1);
    writer->counts = SCRATCH(walk->evaluation, int64_t, chunks->count);
    if (walk->kind == WALK_ALL)
        walk_run(walk, count_chunk, writer);
    for (int64_t chunk = 1; chunk <= chunks->count; chunk++)
        writer->starts[chunk] = walk->kind == WALK_ALL
                                    ? writer->starts[chunk - 1] + writer->counts[chunk - 1]
                                : writer->bounding != NO_PATTERN
                                    ? chunks->positions[chunk * walk->read_count + writer->bounding]
                                    : chunks->before[chunk];
    return writer->starts[chunks->count];
}

static int choose_width(const Walk *walk, const Goal *goal, int64_t room) {
    int64_t largest = goal->format == LW_COO ? 0 : room;
    for (int axis = 0; axis < walk->space.rank; axis++)
        largest = MAX(largest, walk->space.extents[axis]);
    return largest > INT32_MAX && !goal->keeps_index_type ? 8 : type_size(goal->index_type);
}

/* Within one array, a section can move only after those before it. So tasks share out the arrays.
 */
static void close_gaps(void *argument, int32_t task) {
    const Writer *writer = argument;
    const Walk *walk = writer->walk;
    int64_t place = 0;
    for (int chunk = 0; chunk < walk->chunks.count; place += writer->counts[chunk++]) {
        int64_t start = writer->starts[chunk];
        for (int i = task; i <= writer->axis_count; i += writer->tasks) {
            const Array *array = &writer->arrays[i];
            if (array->final != array->data || place != start)
                memmove(array->final + place * array->size, array->data + start * array->size,
                        (size_t)(writer->counts[chunk] * array->size));
        }
        const int64_t *majors = walk->chunks.majors + chunk;
        if (!writer->pointers || place == start)
            continue;
        int64_t first = majors[0] + share_from(majors[1] - majors[0], task, writer->tasks);
        int64_t end = majors[0] + share_from(majors[1] - majors[0], task + 1, writer->tasks);
        char *pointers = (char *)writer->pointers + first * writer->width;
        walk->evaluation->routines->copy_indices(pointers, writer->width,
                                                 (Indices){pointers, writer->width}, place - start,
                                                 end - first);
    }
}

static int64_t finish_arrays(Writer *writer, int64_t room) {
    Evaluation *evaluation = writer->walk->evaluation;
    int64_t total = 0;
    for (int chunk = 0; chunk < writer->walk->chunks.count; chunk++)
        total += writer->counts[chunk];
    bool shrinks = total < room / 4;
    for (Array *array = writer->arrays; array <= writer->arrays + writer->axis_count; array++)
        array->final = shrinks ? pool_take(evaluation->pool, total, array->size) : array->data;
    int64_t moved = total == room ? 0 : total - (shrinks ? 0 : writer->counts[0]);
    writer->tasks = MIN(tasks_worth(evaluation, 0.2 * (double)moved), writer->axis_count + 1);
    run_shares(evaluation, writer->tasks, close_gaps, writer);
    for (int i = 0; shrinks && i <= writer->axis_count; i++)
        pool_drop(evaluation->pool, writer->arrays[i].data);
    return total;
}

/* False if the walk has to be run again. */
static bool try_writing(Writer *writer, const Goal *goal, int64_t *count) {
    Walk *walk = writer->walk;
    Pool *pool = walk->evaluation->pool;
    int64_t room = plan_sections(writer);
    int64_t majors = walk->space.extents[space_major(&walk->space)];
    writer->width = choose_width(walk, goal, room);
    writer->stages = room >= FAR_ENTRIES;
    writer->streams = room >= MEMORY_BYTES / (walk->size + writer->axis_count * writer->width);
    for (int i = 0; i <= writer->axis_count; i++) {
        writer->arrays[i].size = i == 0 ? walk->size : writer->width;
        writer->arrays[i].data = pool_take(pool, room, writer->arrays[i].size);
    }
    if (goal->format != LW_COO)
        writer->pointers = pool_take(pool, MIN(majors, INT64_MAX - 1) + 1, writer->width);
    if (!walk_run(walk, write_chunk, writer)) {
        pool_drop(pool, writer->pointers);
        for (int i = writer->axis_count; i >= 0; i--)
            pool_drop(pool, writer->arrays[i].data);
        return false;
    }
    *count = finish_arrays(writer, room);
    if (writer->pointers)
        set_index(writer->pointers, writer->width, majors, *count);
    return true;
}

void write_sparse(Walk *walk, const Goal *goal, lw_type type, Outcome *outcome) {
    int rank = walk->binding->formula->rank;
    Writer writer;
    writer.walk = walk;
    writer.needs_first_pattern = goal->selection == SELECT_ABOVE;
    writer.axis_count = goal->format == LW_COO ? rank : 1;
    writer.pointers = NULL;
    atomic_init(&writer.overflowed, false);
    for (int i = 0; i < writer.axis_count; i++)
        writer.axes[i] = goal->format == LW_COO ? i : goal->format == LW_CSR;
    int64_t count = 0;
    while (!try_writing(&writer, goal, &count))
        continue;
    outcome->indices[0] = writer.pointers;
    for (int i = 0; i < writer.axis_count; i++)
        outcome->indices[i + (writer.pointers != NULL)] = writer.arrays[1 + i].final;
    memcpy(outcome->extents, walk->space.extents, (size_t)rank * sizeof(int64_t));
    outcome->sparse =
        (lw_sparse){.format = goal->format,
                    .tensor = {writer.arrays[0].final, type, rank, outcome->extents, NULL, 0},
                    .count = count,
                    .index_type = writer.width == 4 ? LW_INT32 : LW_INT64,
                    .indices = outcome->indices,
                    .fill = &outcome->fill};
}

typedef struct DenseTarget {
    char *data;
    int64_t strides[LW_MAX_RANK]; /* in elements */
} DenseTarget;

static void fill_chunk(Cursor *cursor, void *argument) {
    const DenseTarget *target = argument;
    int size = cursor->walk->size;
    while (cursor_next(cursor)) {
        char *out = target->data + cursor->position * size;
        const char *values = cursor_values(cursor, out);
        if (values != out)
            memcpy(out, values, (size_t)cursor->count * (size_t)size);
    }
}

ALWAYS_INLINE void scatter(int size, char *out, const int64_t *offsets, const char *values,
                           int count) {
    for (int i = 0; i < count; i++)
        copy_element(size, out, offsets[i], values, i);
}

static void scatter_chunk(Cursor *cursor, void *argument) {
    const DenseTarget *target = argument;
    while (cursor_next(cursor)) {
        const char *values = cursor_values(cursor, cursor->values);
        WITH_SIZE(cursor->walk->size, scatter, target->data,
                  cursor_offsets(cursor, target->strides), values, cursor->count);
    }
}

char *write_dense(const Binding *binding, lw_type type, const int *first, int count) {
    Walk all;
    Walk entries;
    walk_all(&all, binding, first, count);
    walk_set_kernel(&all, type, TEST_NONE, NULL);
    DenseTarget target;
    target.data = pool_take(binding->evaluation->pool, all.entries, all.size);
    space_strides(&all.space, UINT64_MAX, 1, target.strides);
    walk_cut(&all, 0);
    walk_run(&all, fill_chunk, &target);
    if (binding->pattern_count > 0) {
        /* A walk that fails has written only to places that the next one writes again. */
        walk_as_stored(&entries, binding);
        walk_set_kernel(&entries, type, TEST_NONE, NULL);
        do
            walk_cut(&entries, 0);
        while (!walk_run(&entries, scatter_chunk, &target));
    }
    return target.data;
}
