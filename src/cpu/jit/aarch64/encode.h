/* The words of AArch64 instructions. Callers keep each field within its range. */
#ifndef LW_CPU_JIT_AARCH64_ENCODE_H
#define LW_CPU_JIT_AARCH64_ENCODE_H

#include "cpu/jit/machine.h"

typedef uint32_t Word;

/* As a base or with an immediate, register 31 is the stack pointer. Elsewhere it reads as zero. */
enum { A64_SP = 31, A64_ZERO = 31 };

/* ---- Vector instructions ---- */

typedef enum NeonOpcode {
    NEON_BEFORE_FIRST = MACHINE_FIRST_OPCODE - 1,
#define OPCODE(NAME, ...) NEON_##NAME,
#include "cpu/jit/aarch64/opcodes.inc"
    NEON_OPCODE_END
} NeonOpcode;

/* Where the element's size and the immediate go. */
typedef enum NeonForm {
    FORM_BITS,
    FORM_CROSSED, /* as BITS, with N and M changing places */
    FORM_INTEGER,
    FORM_FLOAT,
    FORM_NARROW_FLOAT,
    FORM_LEFT,
    FORM_RIGHT,
    FORM_BYTE_OFFSET,
    FORM_LANE,
    FORM_MEMORY_LANE
} NeonForm;

/* Those that an instruction does not have must be 0. */
typedef struct NeonFields {
    int size, d, n, m, immediate;
} NeonFields;

Word a64_vector(NeonOpcode opcode, NeonFields fields);

/* ---- Memory ---- */

/* What is moved: a part of a vector register, by the logarithm of its bytes, or a general one. */
typedef enum Unit { UNIT_B, UNIT_H, UNIT_S, UNIT_D, UNIT_Q, UNIT_X } Unit;

typedef struct Transfer {
    Unit unit;
    bool loads;
    int reg, base;
    int32_t offset;
} Transfer;

/* Whether the offset is a multiple of the unit, from 0 to 4095 of them. */
bool a64_reaches(Unit unit, int32_t offset);
Word a64_transfer(Transfer transfer);
/* One instruction for a transfer and the instruction before it, or 0 if there is none. A pair of
 * stores may carry the hint that it will not be read soon. */
Word a64_pair(Word before, Transfer transfer, bool streaming);
Word a64_prefetch(int base, int32_t offset);

/* ---- Scalar instructions, all on 64 bits ---- */

typedef enum Arithmetic { A64_ADD = 0, A64_SUB = 2, A64_SUBS = 3 } Arithmetic;

typedef enum A64Condition { A64_EQ = 0, A64_NE = 1, A64_GE = 10, A64_LT = 11 } A64Condition;

enum { A64_IMMEDIATE_LIMIT = 1 << 12 };

/* d = n op (m << shift) */
Word a64_arithmetic(Arithmetic op, int d, int n, int m, int shift);
Word a64_arithmetic_immediate(Arithmetic op, int d, int n, int immediate);
/* Sets 16 bits of a register, and keeps or clears the others. */
Word a64_move_bits(int d, uint16_t bits, int shift, bool keeps);
Word a64_bit_field(int d, int n, int lowest, int count);
/* d = condition ? n : m */
Word a64_choose(A64Condition condition, int d, int n, int m);
Word a64_nop(void);
Word a64_return(void);

/* These have a distance of zero, for a64_patch. They reach 128 MB, 1 MB and 32 KB either way. */
Word a64_jump(void);
Word a64_jump_if(A64Condition condition);
Word a64_jump_if_clear(int reg, int place);
/* The first word of an address; the second adds an immediate of zero to the same register. */
Word a64_page_address(int d);
/* Fills in the jump or address that ends at `end`, in code that is at its final place. */
void a64_patch(uint8_t *end, int64_t distance);

#endif
