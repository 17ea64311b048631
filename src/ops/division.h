/* Whole quotients and remainders. An integer divided by zero gives 0. */
#ifndef LW_OPS_DIVISION_H
#define LW_OPS_DIVISION_H

#include "ir/build.h"

IrValue lower_unsigned_quotient(IrValue x, IrValue y);
IrValue lower_unsigned_remainder(IrValue x, IrValue y);
/* These two round the quotient down. */
IrValue lower_signed_quotient(IrValue x, IrValue y);
IrValue lower_signed_remainder(IrValue x, IrValue y);
IrValue lower_signed_fmod(IrValue x, IrValue y);

IrValue lower_floor_divide(IrValue x, IrValue y);
IrValue lower_remainder(IrValue x, IrValue y);
IrValue lower_fmod(IrValue x, IrValue y);

#endif
