/* What expand.c, carries.c and regions.c share. */
#ifndef LW_CPU_JIT_EXPAND_H
#define LW_CPU_JIT_EXPAND_H

#include "cpu/jit/jit.h"

static inline Reg *pieces_of(const Jit *jit, IrValue node) {
    return jit->nodes[node->index].pieces;
}

static inline int piece_count(const Jit *jit, IrValue node) {
    return jit_piece_count(jit, node->type, jit->lanes);
}

static inline int carry_registers(const Jit *jit, IrValue carry) {
    return jit_piece_count(jit, carry->type, jit->ir->carry_lanes);
}

static inline void take_lanes_of(Jit *jit, IrValue node) {
    jit->lanes = node->section == IR_FOLD ? node->fold_lanes : jit->block->step;
}

/* Appends one of the allocator's own instructions. */
Reg jit_transfer(Jit *jit, int opcode, Reg result, Reg source);
Reg jit_copy(Jit *jit, Reg source);
/* Hands a uniform value to the later sections, if they use it. */
void jit_export(Jit *jit, IrValue node);

void jit_start_carries(Jit *jit);
/* Makes the node's pieces the first of the carry's registers. */
void jit_name_carry(Jit *jit, IrValue node, IrValue carry);
/* Updates are prepared before a step's stores and committed after them. `first` is the place of
 * the first update or store. */
void jit_prepare_update(Jit *jit, IrValue update);
void jit_commit_updates(Jit *jit, int first);

typedef struct Region {
    int first_select, end; /* places among the nodes */
    int branch;            /* its place in the block */
    bool is_rare;          /* else the guard is the same in all lanes */
} Region;

Region jit_open_region(Jit *jit, IrValue begin);
void jit_assign_select(Jit *jit, IrValue select, const Region *region);
void jit_close_region(Jit *jit, const Region *region);

#endif
