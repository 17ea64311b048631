/* The tree of a reduction: leaves that add in sequence, merged pairwise. */
#ifndef LW_CPU_FOLD_H
#define LW_CPU_FOLD_H

#include "cpu/boxes.h"

/* One loop's states during one tile. */
typedef struct Folding {
    const int64_t *places; /* by buffer, as in the Schedule */
    atomic_bool settled;   /* an `any` or `all` has its answer */
} Folding;

/* Sets a block of states to the reduction of the leaves from `first` up to `end`. Where `first` is
 * a multiple of a power of two that is at least their number, that is a subtree of the whole. */
void fold_leaves(const Worker *worker, Folding *folding, int64_t first, int64_t end, char *block);
/* Merges one block into another. */
void merge_blocks(const Worker *worker, const Folding *folding, char *into, char *from);
/* Merges the lanes that share a result into the first of them. */
void merge_sharing_lanes(const Worker *worker, const Folding *folding, char *block);

#endif
