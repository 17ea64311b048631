/* Weak constants, and the integer arithmetic on them that Python would do without overflow. */
#ifndef LW_EXPR_LITERAL_H
#define LW_EXPR_LITERAL_H

#include "expr/expr.h"

__extension__ typedef __int128 WideInteger;

/* Beyond every 64-bit integer, with room to spare. */
#define WIDE_LIMIT ((WideInteger)1 << 100)

Literal literal_bool(bool value);
/* An int64, a uint64 or a big integer, whichever holds it. */
Literal literal_integer(WideInteger value);
Literal literal_float(double value);
Literal literal_imaginary(double value);

/* An element of an integer type, or a float64 that stands for a big integer. */
WideInteger read_wide_integer(lw_type type, const void *element);

/* False if the operator is not one that Python's integers have, or if the result outgrows
 * WIDE_LIMIT or is no integer. */
bool fold_integers(lw_op op, WideInteger a, WideInteger b, WideInteger *result);
/* Whether a wrapped 64-bit result of the operator can differ from Python's. */
bool op_can_overflow(lw_op op);

#endif
