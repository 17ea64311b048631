/* Visits a packer's cells. It is inlined around each kind of cell, so that it stays in registers.
 */
#ifndef LW_CPU_PACK_WALK_H
#define LW_CPU_PACK_WALK_H

#include "cpu/pack/packer.h"

typedef struct Walk {
    char *to;
    const char *from;
    const int64_t *to_rows, *from_rows;
    const Packer *packer;
    Shift step;
    int64_t moves, second_moves, *outer_moves; /* those that are left */
} Walk;

/* `outer_moves` has room for every loop. */
ALWAYS_INLINE Walk walk_start(const Packer *packer, char *to, const char *from,
                              int64_t *outer_moves) {
    for (int l = 2; l < packer->loop_count; l++)
        outer_moves[l] = packer->loops[l].moves;
    return (Walk){.to = to,
                  .from = from,
                  .packer = packer,
                  .step = packer->loops[0].step,
                  .moves = packer->loops[0].moves,
                  .second_moves = packer->loops[1].moves,
                  .outer_moves = outer_moves};
}

ALWAYS_INLINE bool walk_by(Walk *walk, const Shift *shift, bool has_rows) {
    walk->to += shift->bytes[TO];
    walk->from += shift->bytes[FROM];
    if (has_rows) {
        walk->to_rows += shift->rows[TO];
        walk->from_rows += shift->rows[FROM];
    }
    return true;
}

/* False after the last cell. */
ALWAYS_INLINE bool walk_next(Walk *walk, bool has_rows) {
    if (__builtin_expect(--walk->moves > 0, 1))
        return walk_by(walk, &walk->step, has_rows);
    const PackLoop *loops = walk->packer->loops;
    if (walk->moves == 0)
        return walk_by(walk, &loops[0].last_step, has_rows);
    walk->moves = loops[0].moves;
    if (__builtin_expect(--walk->second_moves > 0, 1))
        return walk_by(walk, &loops[1].step, has_rows);
    if (walk->second_moves == 0)
        return walk_by(walk, &loops[1].last_step, has_rows);
    walk->second_moves = loops[1].moves;
    for (int l = 2; l < walk->packer->loop_count; l++) {
        int64_t left = --walk->outer_moves[l];
        if (left >= 0)
            return walk_by(walk, left ? &loops[l].step : &loops[l].last_step, has_rows);
        walk->outer_moves[l] = loops[l].moves;
    }
    return false;
}

#endif
