/* Splitting an angle of any size into whole steps and a small rest. */
#ifndef LW_OPS_ANGLE_H
#define LW_OPS_ANGLE_H

#include "ops/math.h"

/* A step is pi / 2^step_bits, and the angle is (steps - lag) steps and the rest. */
typedef struct Grid {
    int step_bits;
    double lag; /* 0, or in F32 also 1/2 */
    /* Angles past this take the cold path. Up to it, the rest can pass half a step by the angle
     * times 2^-23 in F32, or 2^-53 in F64. At most 2^20 and 2^40. */
    double limit;
} Grid;

typedef struct Angle {
    IrValue steps; /* an integer whose low step_bits + 1 bits count them, modulo a turn */
    /* In F32 the low part is NULL, and the high part is within 1 ULP. In F64 the sum is good to 60
     * bits, and the low part is tiny in size, but not always beside the high part. */
    Pair rest;
} Angle;

/* For x >= 0. Infinity and NaN leave a NaN rest. */
Angle reduce_angle(IrValue x, Grid grid);
/* The same for x log(2), but with the rest's error counted against a whole step. */
Angle reduce_ln_2_multiple(IrValue x, Grid grid);

#endif
