/* Which pass each value belongs to. */
#ifndef LW_LOOP_OWNERS_H
#define LW_LOOP_OWNERS_H

#include "expr/graph.h"

/* Sibling reductions: they run over the same dims, and none needs another. */
typedef struct FoldGroup {
    const Value **members;
    int member_count;
    const Value **results; /* the values that its finishing pass must leave for later passes */
    int result_count;
} FoldGroup;

typedef struct Ownership {
    bool is_live;
    int depth; /* how many reductions, one after another, it waits for */
    int group; /* the last group that it waits for, or -1 */
    /* If that group's finishing pass computes it, the group's mode for each axis of its space;
     * otherwise NULL. */
    const uint8_t *modes;
    bool is_result;
    int cost; /* of computing it again from what is in memory, in instructions */
    /* The stages that have each added to it since the last checkpoint. A checkpoint is kept at any
     * size, or each step of an iteration would compute all the steps before it again. */
    int links;
    bool is_checkpoint;
} Ownership;

typedef struct Owners {
    Ownership *values; /* by id */
    FoldGroup *groups; /* in the order in which they run */
    int group_count;
} Owners;

Owners find_owners(const Graph *graph, Arena *scratch);

/* Sets modes[i] to a place in `into` that has dims[i], using each place once. False if the two
 * lists do not hold the same dims. */
bool match_dims(const Dim *dims, const Dim *into, int count, uint8_t *modes);

/* Whether two axes run along one mode, so that only some of the elements are visited. */
bool takes_diagonal(const uint8_t *modes, int count);

/* The dims of an output's axes that have one. Returns how many there are. */
int output_dims(const Output *output, Dim *dims);
/* Whether a finishing pass can store the output itself. */
bool output_is_finished_directly(const Owners *owners, const Output *output);
int value_cost(const Value *value);

#endif
