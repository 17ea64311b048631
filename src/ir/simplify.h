/* The builder's exact algebraic rewrites. */
#ifndef LW_IR_SIMPLIFY_H
#define LW_IR_SIMPLIFY_H

#include "ir/ir.h"

/* A cheaper value with the same bits as a pure node that is about to be made, or NULL. */
IrValue ir_simplify(IrValue node);

#endif
