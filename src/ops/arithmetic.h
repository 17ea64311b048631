/* Arithmetic with no polynomial and no remainder, shifts, and moving values. */
#ifndef LW_OPS_ARITHMETIC_H
#define LW_OPS_ARITHMETIC_H

#include "ops/table.h"

IrValue lower_square(IrValue x);
IrValue lower_reciprocal(IrValue x);
IrValue lower_signed_reciprocal(IrValue x);
IrValue lower_unsigned_reciprocal(IrValue x);
IrValue lower_sign(IrValue x);
IrValue lower_signed_sign(IrValue x);
IrValue lower_unsigned_sign(IrValue x);
IrValue lower_copysign(IrValue x, IrValue y);
IrValue lower_prelu(IrValue x, IrValue slope);
IrValue lower_softsign(IrValue x);
Lanes lower_fma(const Operands *operands);
Lanes lower_half_fma(const Operands *operands);
Lanes lower_nextafter(const Operands *operands);
Lanes lower_integer_pow(const Operands *operands);

IrValue lower_left_shift(IrValue x, IrValue count);
IrValue lower_signed_right_shift(IrValue x, IrValue count);
IrValue lower_unsigned_right_shift(IrValue x, IrValue count);

Lanes lower_copy(const Operands *operands);
/* As a copy, but a bool becomes 0 or 1. */
Lanes lower_same_value(const Operands *operands);
Lanes lower_real(const Operands *operands);
Lanes lower_imag(const Operands *operands);
Lanes lower_where(const Operands *operands);

/* Selects each part, and the stored bits of 16-bit floats. */
Lanes lanes_select(IrValue mask, Lanes a, Lanes b);

#endif
