/* The error function and its kin, for F32 and F64. Errors are quoted as in exp_log.h. */
#ifndef LW_OPS_ERF_H
#define LW_OPS_ERF_H

#include "ops/math.h"

IrValue lower_erf(IrValue x);
IrValue lower_erfc(IrValue x);
IrValue lower_gelu(IrValue x);

#endif
