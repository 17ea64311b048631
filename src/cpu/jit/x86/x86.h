/* What the files of the x86-64 target share. The functions with no comment are those of Target. */
#ifndef LW_CPU_JIT_X86_X86_H
#define LW_CPU_JIT_X86_X86_H

#include "cpu/jit/jit.h"
#include "cpu/jit/x86/encode.h"

/* RAX and RCX are free for any one instruction's use. The other registers hold ports. */
#define ARGUMENTS RDI
#define LANE_INDEX RDX
#define LANES_LEFT RSI
#define ROWS_LEFT R9
#define POOL R8
#define FRAME RBP

/* The physical number of k0, which cannot mask anything and is left out. */
enum { FIRST_MASK = 32 };

/* Sequences that the allocator takes for one instruction. */
enum {
    X86_LANE_INDEX = X86_OPCODE_END,
    X86_ROW_ADDRESS, /* of port `immediate` */
    /* How many numbers are left in the row past the first `immediate` / 2, at 1 + `immediate` % 2
     * to a lane, and at most `width`: as a number in a vector, and as that many mask bits. */
    X86_COUNT_LEFT,
    X86_MASK_LEFT,
    X86_TEST_LANES, /* sets the flags from the bits `immediate` of a mask, or of a vector's bytes */
    X86_GATHER,     /* numbers of `immediate` bytes, from the table that a constant points to */
    X86_LOAD_PIECEWISE,
    X86_STORE_PIECEWISE,
    X86_STORE,
    X86_STORE_STREAMING
};

/* The mask clears the other lanes. */
enum { ZEROING = TARGET_FLAG };

static inline bool x86_has_avx512(const Jit *jit) {
    return jit->isa == ISA_AVX512;
}

/* A masked store reads in every cache line that its vector covers, and that stalls the streaming
 * stores to the line after a row's head. So such a head starts at a negative lane index, with its
 * first lanes masked off, and ends where the line does. */
static inline bool x86_head_starts_early(const Jit *jit) {
    return x86_has_avx512(jit) && jit->ir->streaming && !jit->ir->carry_lanes;
}

/* The member of a family of four, or of a PS and PD pair. */
static inline int x86_for_integer(int first, IrType type) {
    return first + (int)ir_integer_type(type);
}
static inline int x86_for_float(int first, IrType type) {
    return first + (ir_size(type) == 8);
}

/* ---- Selection ---- */

/* Appends an instruction of the table, and makes its result. */
Reg x86_add(Jit *jit, Instruction model);
Reg x86_binary(Jit *jit, int opcode, int width, Reg first, Reg flexible, int immediate);
Reg x86_unary(Jit *jit, int opcode, int width, Reg source, int immediate);
Reg x86_ternary(Jit *jit, int opcode, int width, const Reg sources[3], int immediate);

bool x86_lacks(Isa isa, IrValue node);
bool x86_exchange(Instruction *instruction, int lower, int higher);
Reg x86_compute(Jit *jit, IrValue node, int piece);
Reg x86_bitwise(Jit *jit, IrPrimitive primitive, IrType type, Reg a, Reg b);
Reg x86_compare(Jit *jit, IrPrimitive primitive, IrType type, Reg a, Reg b);
Reg x86_blend(Jit *jit, IrType type, Reg mask, Reg a, Reg b);
void x86_test_any(Jit *jit, IrValue mask);

Reg x86_lookup(Jit *jit, IrValue node, int piece);
Reg x86_widen(Jit *jit, IrValue node, Reg source);
Reg x86_narrow(Jit *jit, IrValue node, Reg *sources, int count);
Reg x86_extract(Jit *jit, IrType type, Reg source, int first, int lanes);
Reg x86_broadcast(Jit *jit, IrType type, Reg source);
Reg x86_deinterleave(Jit *jit, IrType type, Reg low, Reg high, int part);
Reg x86_interleave(Jit *jit, IrType type, Reg a, Reg b, int half);

Reg x86_active(Jit *jit, IrType type, int parts, int first, int count);
Reg x86_load_partial(Jit *jit, Reg address);
void x86_store(Jit *jit, Reg address, Reg value);

/* ---- Emission ---- */

void x86_emit(Jit *jit, const Instruction *instruction, const Assignment *registers);
void x86_move(Jit *jit, int to, int from, int bytes);
void x86_load(Jit *jit, int to, const Virtual *from);
void x86_save(Jit *jit, const Virtual *to, int from);

/* The register that holds the start of a port's row: its own, or RAX. */
General x86_row_start(Jit *jit, int port);
/* The current lane of a per-lane port whose row starts there. May use RCX. */
Operand x86_at_lane(Jit *jit, General row, int port, int32_t offset);
void x86_scalar(Jit *jit, Scalar scalar, General reg, Operand rm);
void x86_immediate(Jit *jit, ScalarImmediate scalar, General rm, int32_t immediate);
void x86_jump(Jit *jit, Jump jump, Label label);

#endif
