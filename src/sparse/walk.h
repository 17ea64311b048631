/* Running a formula over the places of its patterns, a block at a time.
 *
 * A walk takes the patterns to be sorted and free of duplicates, and checks that as it reads them.
 * If one is not, the walk sorts it and has to be run again. Canonical input so costs one pass. */
#ifndef LW_SPARSE_WALK_H
#define LW_SPARSE_WALK_H

#include "sparse/pattern.h"

enum { MOST_PATTERNS = 128, NO_PATTERN = -1 };

/* Where a leaf's values are. */
typedef struct Input {
    int pattern;
    int size;
    const char *data; /* a dense array, or the pattern's fill */
    int64_t *strides; /* in bytes, by the space's axes */
    uint64_t axes;    /* those with a stride, or along which it is empty */
} Input;

typedef struct Binding {
    Evaluation *evaluation;
    const Formula *formula;
    Space space; /* in no order yet */
    Input *inputs;
    Pattern *patterns; /* each has every axis of the space once */
    int pattern_count;
    uint64_t dense_axes; /* those along which dense inputs vary */
} Binding;

typedef enum WalkKind {
    WALK_ALL,  /* every place, with the sparse leaves at their fills */
    WALK_ROWS, /* one compressed pattern, or equal ones, with no keys made */
    WALK_KEYS, /* one pattern, or equal ones */
    WALK_MERGE
} WalkKind;

/* A range of major coordinates that one task takes. Each array has one more entry, for the end. */
typedef struct Chunks {
    int count;
    int64_t *majors;
    int64_t *before;    /* how many entries all the patterns have before it */
    int64_t *positions; /* by chunk and pattern */
} Chunks;

typedef struct Cursor Cursor;

typedef struct Walk {
    Evaluation *evaluation;
    const Binding *binding;
    Space space;
    WalkKind kind;
    Pattern *patterns;
    int pattern_count;
    int read_count; /* of the patterns; the others are equal to the first */
    int tag_bits;
    int64_t entries;
    Chunks chunks;
    int tasks;

    const CpuKernel *kernel; /* NULL if the formula is just a leaf */
    int size;                /* of its values */
    Test test;
    Element reference;
    int64_t spare_bytes; /* of scratch that each task is to have for its own use */

    void (*visit)(Cursor *cursor, void *argument);
    void *argument;
    char *scratch;
    uintptr_t scratch_bytes;
    atomic_int fault;
} Walk;

/* One pattern's side of a walk. */
typedef struct Feed {
    Reader reader;
    uint64_t *keys; /* read, but not yet passed */
    int room, count, taken;
    uint64_t floor; /* the least that the next key may be */
} Feed;

/* A task's way through one chunk, and the block that it is at. */
struct Cursor {
    Walk *walk;
    int chunk;
    int count;
    int64_t position;      /* of the block, unless it is merged */
    uint64_t *keys;        /* or NULL */
    const Pattern *direct; /* if the block's indices are this one's, from `position` on */
    uint64_t (*presence)[MASK_WORDS]; /* of each merged pattern */
    uint64_t flagged[MASK_WORDS];     /* by the test */

    /* The runs of equal major coordinate; see cursor_find_runs. */
    int runs;
    int32_t *starts;
    const uint64_t *run_keys; /* NULL if run r is at first_major + r */
    int run_shift;
    int64_t first_major;

    Feed *feeds;
    uint64_t *merged[2];
    int64_t *coordinates, *offsets, *staged;
    char **lanes; /* by leaf */
    char *values;
    uint8_t *flags;
    PortArgument *ports;
    void *kernel_scratch, *spare;
};

/* ---- bind.c ---- */

/* `visited` is an operand whose pattern is to come first, or -1. */
Binding bind_formula(Evaluation *evaluation, const Formula *formula, int visited);
/* Adds places to visit. False if broadcasting them would take too much memory. */
bool binding_add_places(Binding *binding, const lw_sparse *places);
/* The binding at index 0 of all but a set of axes. */
Binding binding_along(const Binding *binding, uint64_t axes);
/* A binding of the same space, whose formula is just a dense input. */
Binding binding_of_input(const Binding *binding, Input input, lw_type type);
/* Raises unless an array over a set of axes is small enough to make unasked. */
void require_modest(const Binding *binding, uint64_t axes, int size, const char *what);

/* ---- walk.c ---- */

/* These take the axes to put first, as space_set_order does. */
void walk_all(Walk *walk, const Binding *binding, const int *first, int count);
void walk_entries(Walk *walk, const Binding *binding, const int *first, int count);
/* In the order in which the largest pattern is stored. */
void walk_as_stored(Walk *walk, const Binding *binding);
void walk_set_kernel(Walk *walk, lw_type type, Test test, const void *reference);
/* A rough time on one thread. */
double walk_nanoseconds(const Walk *walk);
/* Into at most this many, or for 0 into one for each task that pays. */
void walk_cut(Walk *walk, int chunks);
/* Calls `visit` for each chunk. If false, the walk has changed: cut and run it again. */
bool walk_run(Walk *walk, void (*visit)(Cursor *, void *), void *argument);

/* ---- blocks.c ---- */

void cursor_start_chunk(Cursor *cursor, int chunk);
bool cursor_next(Cursor *cursor);
/* Ends the walk for all tasks. The pattern, if it is one that is read, gets sorted. Returns false.
 */
bool cursor_give_up(const Cursor *cursor, int pattern);
/* May be in the cursor's `coordinates`. */
Indices cursor_coordinates(Cursor *cursor, int axis);
/* The sum of each coordinate times its stride, in the cursor's `offsets`. */
const int64_t *cursor_offsets(Cursor *cursor, const int64_t *strides);
void cursor_find_runs(Cursor *cursor);

static inline int64_t run_major(const Cursor *cursor, int run) {
    return cursor->run_keys ? (int64_t)(cursor->run_keys[cursor->starts[run]] >> cursor->run_shift)
                            : cursor->first_major + run;
}

/* ---- values.c ---- */

/* Readies the ports that are the same for all blocks. */
void cursor_start_values(Cursor *cursor);
/* The formula's values for the block, in `room` unless they are somewhere already. Sets `flagged`.
 */
const char *cursor_values(Cursor *cursor, char *room);

/* ---- background.c and bounds.c ---- */

/* On the calling thread, with scratch from the pool. */
void run_here(Evaluation *evaluation, const CpuKernel *kernel, const PortArgument *ports,
              int64_t lanes);
Element cast_element(Evaluation *evaluation, Element element, lw_type from, lw_type to);
/* The value at index 0 of every axis, with the sparse leaves at their fills. */
Element value_at_origin(const Binding *binding, lw_type type);
/* The smallest pattern that seems to be a factor, as in a * b: where it is absent, one trial gives
 * nothing that the walk's test flags. NO_PATTERN if there is none, or it would not matter. */
int guess_factor(const Walk *walk);
/* Whether the formula has one value wherever no pattern has an entry. It may add places to the
 * binding to make that so. */
bool find_fill(Binding *binding, lw_type type, Element *fill);
/* The same by reasoning about magnitudes, for when there are too many places to try them all. It
 * can miss a fill that there is. */
bool prove_fill(Binding *binding, lw_type type, Element *fill);

/* ---- write.c ---- */

/* The entries that the walk's test flags, if it has one. */
void write_sparse(Walk *walk, const Goal *goal, lw_type type, Outcome *outcome);
/* The values at every place, laid out in the given order of axes. */
char *write_dense(const Binding *binding, lw_type type, const int *first, int count);

/* ---- fold.c ---- */

Finished fold_value(Evaluation *evaluation, const Value *value);

#endif
