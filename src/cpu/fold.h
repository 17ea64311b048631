/* The tree of a reduction: leaves that add in sequence, merged pairwise. */
#ifndef LW_CPU_FOLD_H
#define LW_CPU_FOLD_H

#include "cpu/boxes.h"

/* One loop's states during one tile. */
typedef struct Folding {
    const int64_t *places; /* by buffer, as in the Schedule */
    char *first_block;     /* of the first chunk, and in the end of the whole */
    bool is_backwards;     /* the order in which subtrees are computed, which changes no result */
    atomic_bool settled;   /* an `any` or `all` has its answer */
} Folding;

typedef struct Leaves {
    int64_t first, end;
} Leaves;

/* The tree halves its leaves again and again, so a power of two of chunks are subtrees. */
Leaves chunk_leaves(const States *states, int64_t count, int64_t chunk);
/* Sets a block of states to the reduction of one chunk. */
void fold_leaves(const Worker *worker, Folding *folding, Leaves leaves, char *block);
/* Merges one block into another. */
void merge_blocks(const Worker *worker, const Folding *folding, char *into, char *from);
/* Merges the lanes that share a result into the first of them. */
void merge_sharing_lanes(const Worker *worker, const Folding *folding, char *block);

#endif
