/* What the files of the AArch64 target share. The functions with no comment are those of Target.
 *
 * Every instruction works on whole registers, so its `width` is that of an element. Its sources
 * TIED, FIRST and FLEXIBLE are the fields D, N and M. */
#ifndef LW_CPU_JIT_AARCH64_AARCH64_H
#define LW_CPU_JIT_AARCH64_AARCH64_H

#include "cpu/jit/aarch64/encode.h"
#include "cpu/jit/jit.h"

enum { NEON_BYTES = 16 };

/* General registers. The last three are free for any one instruction's use, x18 is the platform's,
 * and the others hold ports. */
enum {
    X_ARGUMENTS,
    X_LANES_LEFT,
    X_LANE_INDEX,
    X_ROWS_LEFT,
    X_POOL,
    X_FRAME,
    X_CONSTANT = 15,
    X_ADDRESS,
    X_COUNT
};

/* Sequences that the allocator takes for one instruction. */
enum {
    NEON_LANE_INDEX = NEON_OPCODE_END, /* in every lane */
    NEON_ROW_ADDRESS,                  /* of port `immediate` */
    /* In every lane, how many numbers are left in the row past the first `immediate` / 2, at
     * 1 + `immediate` % 2 to a lane, and at most a register's worth. */
    NEON_COUNT_LEFT,
    NEON_TEST,       /* sets the flags from the first element */
    NEON_LOAD_TABLE, /* puts constant `immediate` in register `width` */
    NEON_GATHER,     /* `immediate` lanes, from the table that a constant points to */
    NEON_LOAD_PIECEWISE,
    NEON_STORE_PIECEWISE,
    NEON_STORE
};

/* ---- Selection ---- */

/* Appends an instruction on elements of the type's size, and makes its result. */
Reg neon_ternary(Jit *jit, int opcode, IrType type, const Reg sources[3], int immediate);

static inline Reg neon_binary(Jit *jit, int opcode, IrType type, Reg n, Reg m) {
    return neon_ternary(jit, opcode, type, (Reg[]){0, n, m}, 0);
}
static inline Reg neon_unary(Jit *jit, int opcode, IrType type, Reg n, int immediate) {
    return neon_ternary(jit, opcode, type, (Reg[]){0, n, 0}, immediate);
}
/* The same as neon_binary, for a result that other pieces or nodes may ask for again. */
Reg neon_shared(Jit *jit, int opcode, IrType type, Reg n, Reg m);
/* The instruction that makes a value with a single user, if it has this opcode. */
const Instruction *neon_made_by(const Jit *jit, Reg value, int opcode);

bool neon_exchange(Instruction *instruction, int lower, int higher);
Reg neon_compute(Jit *jit, IrValue node, int piece);
Reg neon_bitwise(Jit *jit, IrPrimitive primitive, Reg a, Reg b);
Reg neon_compare(Jit *jit, IrPrimitive primitive, IrType type, Reg a, Reg b);
Reg neon_blend(Jit *jit, IrType type, Reg mask, Reg a, Reg b);
void neon_test_any(Jit *jit, IrValue mask);

/* How many of the first registers the kernel's lookups need for their tables. */
int neon_table_registers(const IrKernel *ir);
Reg neon_lookup(Jit *jit, IrValue node, int piece);
Reg neon_widen(Jit *jit, IrValue node, Reg source);
Reg neon_narrow(Jit *jit, IrValue node, Reg *sources, int count);
Reg neon_extract(Jit *jit, IrType type, Reg source, int first, int lanes);
Reg neon_broadcast(Jit *jit, IrType type, Reg source);
Reg neon_deinterleave(Jit *jit, IrType type, Reg low, Reg high, int part);
Reg neon_interleave(Jit *jit, IrType type, Reg a, Reg b, int half);

Reg neon_active(Jit *jit, IrType type, int parts, int first, int count);
Reg neon_load_partial(Jit *jit, Reg address);
void neon_store(Jit *jit, Reg address, Reg value);

/* ---- Emission ---- */

void neon_emit(Jit *jit, const Instruction *instruction, const Assignment *registers);
void neon_move(Jit *jit, int to, int from, int bytes);
void neon_load(Jit *jit, int to, const Virtual *from);
void neon_save(Jit *jit, const Virtual *to, int from);

void a64_put(Jit *jit, Word word);
/* An instruction that a64_patch completes. */
void a64_put_reference(Jit *jit, Word word, Label label);
void a64_put_constant(Jit *jit, int d, uint64_t bits);
/* These two take any immediate or offset, through X_CONSTANT. A transfer may use X_ADDRESS too, and
 * joins the one before it if they make a pair. */
void a64_put_arithmetic(Jit *jit, Arithmetic op, int d, int n, int32_t immediate);
void a64_put_transfer(Jit *jit, Transfer transfer);

/* A register with the address of a port's current lane or of its row: its own, or X_ADDRESS. */
int a64_current_address(Jit *jit, int port);
int a64_row_address(Jit *jit, int port);

#endif
