/* Roots, for F32 and F64. Errors are quoted as in exp_log.h. */
#ifndef LW_OPS_ROOTS_H
#define LW_OPS_ROOTS_H

#include "ops/math.h"

IrValue lower_rsqrt(IrValue x);
IrValue lower_cbrt(IrValue x);
IrValue lower_hypot(IrValue x, IrValue y);

#endif
