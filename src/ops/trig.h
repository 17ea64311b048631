/* Trigonometric functions and their inverses, for F32 and F64. Errors are quoted as in exp_log.h.
 */
#ifndef LW_OPS_TRIG_H
#define LW_OPS_TRIG_H

#include "ops/math.h"

IrValue lower_sin(IrValue x);
IrValue lower_cos(IrValue x);
IrValue lower_tan(IrValue x);

IrValue lower_asin(IrValue x);
IrValue lower_acos(IrValue x);
IrValue lower_atan(IrValue x);
/* The angle of the point (x, y). */
IrValue lower_atan2(IrValue y, IrValue x);

/* ---- Parts for other lowerings ---- */

/* Both at once, each within 1.9 ULP in F32 and 0.9 in F64. */
void lower_sin_cos(IrValue x, IrValue *sine, IrValue *cosine);
/* The same of x log(2), for any x, with the errors counted in ULP of 1. */
void lower_sin_cos_ln_2(IrValue x, IrValue *sine, IrValue *cosine);

#endif
