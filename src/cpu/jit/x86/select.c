/* Selects instructions for arithmetic. A pattern just looks past the nodes that it absorbs, and
 * their own instructions go later if nothing else uses them. */
#include <string.h>

#include "cpu/jit/idioms.h"
#include "cpu/jit/x86/x86.h"

static inline Instruction *add(Jit *jit, int opcode, int width, int immediate) {
    const OpcodeInfo *info = &x86_opcodes[opcode];
    OperandKind kind = info->flags & REVERSED      ? info->rm
                       : info->reg == OPERAND_NONE ? info->vvvv
                                                   : info->reg;
    width = MAX(width, MIN_VECTOR_BYTES);
    Reg result = jit_virtual(jit, kind == OPERAND_K ? BANK_MASK : BANK_VECTOR,
                             MAX(x86_kind_bytes(kind, width), MIN_VECTOR_BYTES));
    Instruction *instruction = jit_next(jit, result);
    instruction->opcode = (uint16_t)opcode;
    instruction->width = (uint8_t)width;
    instruction->immediate = immediate;
    if (!(info->flags & (REGISTER_ONLY | REVERSED)))
        instruction->memory_bytes = (uint8_t)x86_kind_bytes(info->rm, width);
    return instruction;
}

Reg x86_add(Jit *jit, Instruction model) {
    Instruction *instruction = add(jit, model.opcode, model.width, model.immediate);
    instruction->flags = model.flags;
    memcpy(instruction->sources, model.sources, sizeof model.sources);
    return instruction->result;
}

Reg x86_binary(Jit *jit, int opcode, int width, Reg first, Reg flexible, int immediate) {
    Instruction *instruction = add(jit, opcode, width, immediate);
    instruction->sources[FIRST] = first;
    instruction->sources[FLEXIBLE] = flexible;
    return instruction->result;
}

Reg x86_ternary(Jit *jit, int opcode, int width, const Reg sources[3], int immediate) {
    Reg result = x86_binary(jit, opcode, width, sources[FIRST], sources[FLEXIBLE], immediate);
    jit->block->instructions[jit->block->count].sources[TIED] = sources[TIED];
    return result;
}

Reg x86_unary(Jit *jit, int opcode, int width, Reg source, int immediate) {
    bool reversed = x86_opcodes[opcode].flags & REVERSED;
    return x86_binary(jit, opcode, width, reversed ? source : 0, reversed ? 0 : source, immediate);
}

static bool is_shift(IrValue node) {
    return node->primitive >= IR_SHIFT_LEFT && node->primitive <= IR_SHIFT_RIGHT_SIGNED;
}

bool x86_lacks(Isa isa, IrValue node) {
    bool is_avx2 = isa == ISA_AVX2;
    if (is_shift(node) && node->type <= (is_avx2 ? IR_I16 : IR_I8))
        return node->arguments[1]->primitive != IR_CONSTANT;
    switch (node->primitive) {
    case IR_MUL:
    case IR_MIN:
    case IR_MAX:
    case IR_MIN_UNSIGNED:
    case IR_MAX_UNSIGNED:
    case IR_SHIFT_RIGHT_SIGNED:
    case IR_TO_INTEGER:
        return is_avx2 && node->type == IR_I64;
    case IR_TO_FLOAT:
        return is_avx2 && node->arguments[0]->type == IR_I64;
    case IR_LESS_UNSIGNED:
        return is_avx2;
    default:
        return false;
    }
}

/* ---- Forms of one instruction ---- */

/* The fused opcodes go by which source is the addend, then by signs, then by size. */
enum { FUSED_SUBTRACTS = 2, FUSED_NEGATES = 4, FUSED_PER_ORDER = 8 };

static bool is_between(int opcode, int first, int last) {
    return opcode >= first && opcode <= last;
}

static int exchanged_truth_table(int table, int lower, int higher) {
    int both = (4 >> lower) | (4 >> higher);
    int exchanged = 0;
    for (int row = 0; row < 8; row++) {
        bool differ = (row & both) != 0 && (row & both) != both;
        exchanged |= (table >> (differ ? row ^ both : row) & 1) << row;
    }
    return exchanged;
}

bool x86_exchange(Instruction *instruction, int lower, int higher) {
    int opcode = instruction->opcode;
    bool merges = instruction->sources[MASK] && !(instruction->flags & ZEROING);
    if (opcode >= X86_OPCODE_END || (lower == TIED && merges))
        return false;
    if (is_between(opcode, X86_FMADD231PS, X86_FNMSUB213PD)) {
        int addend = (opcode - X86_FMADD231PS) / FUSED_PER_ORDER;
        int moved = addend == lower ? higher : addend == higher ? lower : addend;
        instruction->opcode = (uint16_t)(opcode + (moved - addend) * FUSED_PER_ORDER);
        return true;
    }
    if (is_between(opcode, X86_PTERNLOGD, X86_PTERNLOGQ)) {
        instruction->immediate = exchanged_truth_table(instruction->immediate, lower, higher);
        return true;
    }
    if (is_between(opcode, X86_PERMT2W, X86_PERMI2Q) && higher == FIRST) {
        int distance = X86_PERMI2W - X86_PERMT2W;
        instruction->opcode = (uint16_t)(opcode + (opcode < X86_PERMI2W ? distance : -distance));
        return true;
    }
    if (lower == TIED)
        return false;
    bool floats = is_between(opcode, X86_CMPPS, X86_KCMPPD);
    if (!floats && !is_between(opcode, X86_PCMPB, X86_PCMPUQ))
        return x86_opcodes[opcode].flags & COMMUTES;
    /* Predicates 1 and 2 are < and <=. Their mirror images are their complements. */
    if (instruction->immediate & 3)
        instruction->immediate ^= floats ? 15 : 7;
    return true;
}

/* ---- Arithmetic ---- */

static Reg fused(Jit *jit, IrValue node, int piece) {
    Reg sources[3];
    int signs = 0;
    for (int i = 0; i < 3; i++) {
        IrValue argument = node->arguments[i];
        if (is_negation(jit, argument)) {
            argument = argument->arguments[0];
            signs ^= i == 2 ? FUSED_SUBTRACTS : FUSED_NEGATES;
        }
        sources[i] = jit_piece(jit, argument, piece);
    }
    return x86_ternary(jit, x86_for_float(X86_FMADD213PS + signs, node->type),
                       jit_width(jit, node->type), sources, 0);
}

static Reg keep_bits(Jit *jit, Reg x, int size, uint64_t bits) {
    return x86_bitwise(jit, IR_AND, IR_I8, x, jit_splat(jit, BANK_VECTOR, size, bits));
}

/* The even and the odd bytes, each as the useful half of a 16-bit product. */
static Reg multiply_bytes(Jit *jit, Reg a, Reg b) {
    int width = jit_width(jit, IR_I8);
    Reg even = keep_bits(jit, x86_binary(jit, X86_PMULLW, width, a, b, 0), 2, 0x00ff);
    Reg odd_a = x86_unary(jit, X86_PSRLW, width, a, 8);
    Reg odd = x86_binary(jit, X86_PMULLW, width, odd_a, keep_bits(jit, b, 2, 0xff00), 0);
    jit->virtuals[even].once = true;
    return x86_bitwise(jit, IR_OR, IR_I8, even, odd);
}

static Reg shift_bytes(Jit *jit, IrPrimitive primitive, Reg x, int count) {
    int width = jit_width(jit, IR_I8);
    if (primitive == IR_SHIFT_LEFT)
        return keep_bits(jit, x86_unary(jit, X86_PSLLW, width, x, count), 1, 0xffU << count);
    Reg shifted = keep_bits(jit, x86_unary(jit, X86_PSRLW, width, x, count), 1, 0xffU >> count);
    if (primitive == IR_SHIFT_RIGHT)
        return shifted;
    jit->virtuals[shifted].once = true;
    Reg sign = jit_splat(jit, BANK_VECTOR, 1, 0x80U >> count);
    return x86_binary(jit, X86_PSUBB, width, x86_bitwise(jit, IR_XOR, IR_I8, shifted, sign), sign,
                      0);
}

static Reg shift(Jit *jit, IrValue node, int piece) {
    IrValue count = node->arguments[1];
    Reg x = jit_piece(jit, node->arguments[0], piece);
    int width = jit_width(jit, node->type);
    int member = 3 * (int)(node->primitive - IR_SHIFT_LEFT) + (int)node->type - IR_I16;
    if (count->primitive != IR_CONSTANT)
        return x86_binary(jit, X86_PSLLVW + member, width, x, jit_piece(jit, count, piece), 0);
    int bits = (int)(count->immediate % (8U * (unsigned)ir_size(node->type)));
    if (node->type == IR_I8)
        return shift_bytes(jit, node->primitive, x, bits);
    return x86_unary(jit, X86_PSLLW + member, width, x, bits);
}

static Reg round_to_whole(Jit *jit, IrValue node, Reg x) {
    enum { QUIETLY = 8 };
    static const int modes[] = {[IR_ROUND] = 0, [IR_FLOOR] = 1, [IR_CEIL] = 2, [IR_TRUNC] = 3};
    int opcode = x86_for_float(x86_has_avx512(jit) ? X86_RNDSCALEPS : X86_ROUNDPS, node->type);
    return x86_unary(jit, opcode, jit_width(jit, node->type), x, modes[node->primitive] | QUIETLY);
}

static Reg from_general(Jit *jit, int opcode, int immediate) {
    Reg result = jit_virtual(jit, BANK_VECTOR, MIN_VECTOR_BYTES);
    return jit_append(
        jit, (Instruction){.opcode = (uint16_t)opcode, .immediate = immediate, .result = result});
}

static Reg lane_numbers(Jit *jit, IrValue node, int piece) {
    int width = jit_width(jit, node->type);
    int size = ir_size(node->type);
    int lanes = jit_piece_lanes(jit, node->type);
    int add = x86_for_integer(X86_PADDB, node->type);
    if (piece)
        return x86_binary(jit, add, width, jit_piece(jit, node, piece - 1),
                          jit_splat(jit, BANK_VECTOR, size, (uint64_t)lanes), 0);
    Reg first = x86_broadcast(jit, node->type, from_general(jit, X86_LANE_INDEX, 0));
    return x86_binary(jit, add, width, first, jit_sequence(jit, size, 0, 1), 0);
}

/* The primitives that are one instruction: where its families for integers and floats start. */
static const struct {
    uint16_t integer, floating;
} families[IR_PRIMITIVE_COUNT] = {
    [IR_ADD] = {X86_PADDB, X86_ADDPS},
    [IR_SUB] = {X86_PSUBB, X86_SUBPS},
    [IR_MUL] = {X86_PMULLW - IR_I16, X86_MULPS},
    [IR_MUL_WIDE] = {X86_PMULUDQ - IR_I64, 0},
    [IR_MUL_HIGH] = {X86_PMULHUW - IR_I16, 0},
    [IR_DIV] = {0, X86_DIVPS},
    [IR_SQRT] = {0, X86_SQRTPS},
    [IR_MIN] = {X86_PMINSB, X86_MINPS},
    [IR_MAX] = {X86_PMAXSB, X86_MAXPS},
    [IR_MIN_UNSIGNED] = {X86_PMINUB, 0},
    [IR_MAX_UNSIGNED] = {X86_PMAXUB, 0},
};

static Reg compute_from(Jit *jit, IrValue node, Reg a, Reg b) {
    IrPrimitive primitive = node->primitive;
    IrType type = node->type;
    int width = jit_width(jit, type);
    if (ir_primitives[primitive].flags & IR_COMPARES)
        return x86_compare(jit, primitive, node->arguments[0]->type, a, b);
    switch (primitive) {
    case IR_AND:
    case IR_OR:
    case IR_XOR:
    case IR_AND_NOT:
        return x86_bitwise(jit, primitive, type, a, b);
    case IR_ROUND:
    case IR_FLOOR:
    case IR_CEIL:
    case IR_TRUNC:
        return round_to_whole(jit, node, a);
    case IR_TO_FLOAT:
        return x86_unary(jit, type == IR_F32 ? X86_CVTDQ2PS : X86_CVTQQ2PD, width, a, 0);
    case IR_TO_INTEGER:
        return x86_unary(jit, type == IR_I32 ? X86_CVTTPS2DQ : X86_CVTTPD2QQ, width, a, 0);
    default:
        break;
    }
    if (primitive == IR_MUL && type == IR_I8)
        return multiply_bytes(jit, a, b);
    if (is_integer_abs(node))
        return x86_unary(jit, x86_for_integer(X86_PABSB, type), width, a, 0);
    int opcode = ir_is_float(type) ? x86_for_float(families[primitive].floating, type)
                                   : x86_for_integer(families[primitive].integer, type);
    return b ? x86_binary(jit, opcode, width, a, b, 0) : x86_unary(jit, opcode, width, a, 0);
}

Reg x86_compute(Jit *jit, IrValue node, int piece) {
    if (node->primitive == IR_ADDRESS)
        return from_general(jit, X86_ROW_ADDRESS, (int)node->port);
    if (node->primitive == IR_LANE)
        return lane_numbers(jit, node, piece);
    if (node->primitive == IR_FMA || node->primitive == IR_MAD)
        return fused(jit, node, piece);
    if (node->primitive == IR_LOOKUP)
        return x86_lookup(jit, node, piece);
    if (is_shift(node))
        return shift(jit, node, piece);
    Reg a = jit_piece(jit, node->arguments[0], piece);
    Reg b = node->arguments[1] ? jit_piece(jit, node->arguments[1], piece) : 0;
    if (node->primitive == IR_SELECT)
        return x86_blend(jit, node->type, a, b, jit_piece(jit, node->arguments[2], piece));
    return compute_from(jit, node, a, b);
}
