/* Patterns of nodes for which targets have one instruction. */
#ifndef LW_CPU_JIT_IDIOMS_H
#define LW_CPU_JIT_IDIOMS_H

#include "cpu/jit/jit.h"

static inline bool is_negation(const Jit *jit, IrValue node) {
    IrValue sign = node->arguments[1];
    return node->primitive == IR_XOR && node->section == jit->block->section &&
           sign->primitive == IR_CONSTANT && sign->immediate == bit(8 * ir_size(node->type) - 1);
}

static inline bool is_integer_abs(IrValue node) {
    IrValue negated = node->arguments[1];
    return node->primitive == IR_MAX && ir_is_integer(node->type) && negated &&
           negated->primitive == IR_SUB && negated->arguments[1] == node->arguments[0] &&
           negated->arguments[0]->primitive == IR_CONSTANT && !negated->arguments[0]->immediate;
}

/* Whether a narrowing keeps the upper halves of what its argument shifts down. */
static inline bool keeps_upper_halves(IrValue node) {
    IrValue shift = node->arguments[0];
    return shift->primitive == IR_SHIFT_RIGHT && shift->type == node->type + 1 &&
           shift->arguments[1]->primitive == IR_CONSTANT &&
           shift->arguments[1]->immediate == 8 * (uint64_t)ir_size(node->type);
}

#endif
