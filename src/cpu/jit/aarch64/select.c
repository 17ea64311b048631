/* Selects instructions for arithmetic. A pattern just looks past the nodes that it absorbs, and
 * their own instructions go later if nothing else uses them. */
#include <string.h>

#include "cpu/jit/aarch64/aarch64.h"
#include "cpu/jit/idioms.h"

Reg neon_ternary(Jit *jit, int opcode, IrType type, const Reg sources[3], int immediate) {
    Instruction *instruction = jit_next(jit, jit_virtual(jit, BANK_VECTOR, NEON_BYTES));
    instruction->opcode = (uint16_t)opcode;
    instruction->width = (uint8_t)ir_size(type);
    instruction->immediate = immediate;
    memcpy(instruction->sources, sources, 3 * sizeof *sources);
    return instruction->result;
}

Reg neon_shared(Jit *jit, int opcode, IrType type, Reg n, Reg m) {
    Reg *value = jit_memo(jit, (int32_t[]){opcode, ir_size(type), n, m});
    if (!*value)
        *value = neon_binary(jit, opcode, type, n, m);
    return *value;
}

const Instruction *neon_made_by(const Jit *jit, Reg value, int opcode) {
    const Instruction *source = jit_absorbable(jit, value);
    return source && source->opcode == opcode ? source : NULL;
}

/* ---- Floats ---- */

static Reg fused(Jit *jit, IrValue node, int piece) {
    Reg sources[3] = {jit_piece(jit, node->arguments[2], piece)};
    bool subtracts = false;
    for (int i = 0; i < 2; i++) {
        IrValue factor = node->arguments[i];
        bool negated = is_negation(jit, factor);
        subtracts ^= negated;
        sources[FIRST + i] = jit_piece(jit, negated ? factor->arguments[0] : factor, piece);
    }
    return neon_ternary(jit, subtracts ? NEON_FMLS : NEON_FMLA, node->type, sources, 0);
}

static bool is_nonzero_number(IrValue x) {
    uint64_t size = x->immediate & ir_ones(x->type) >> 1;
    return x->primitive == IR_CONSTANT && size != 0 &&
           size <= (x->type == IR_F32 ? 0x7f800000 : 0x7ff0000000000000);
}

static bool is_never_signalling(IrValue x) {
    return x->primitive >= IR_ADD && x->primitive <= IR_MAD;
}

/* MIN and MAX give their second argument for a NaN or for two zeros. Beside a nonzero constant, so
 * does FMIN, which keeps a NaN, or FMINNM, which drops a quiet one. 0 if neither will do. */
static int float_extreme(IrValue node) {
    bool least = node->primitive == IR_MIN;
    if (is_nonzero_number(node->arguments[0]))
        return least ? NEON_FMIN : NEON_FMAX;
    if (is_nonzero_number(node->arguments[1]) && is_never_signalling(node->arguments[0]))
        return least ? NEON_FMINNM : NEON_FMAXNM;
    return 0;
}

/* ---- Integers ---- */

static Reg low_words(Jit *jit, Reg x) {
    return neon_shared(jit, NEON_UZP1, IR_I32, x, x);
}

/* The two cross products matter only in their low words, which one instruction gives. */
static Reg multiply_64(Jit *jit, Reg a, Reg b) {
    Reg cross = neon_binary(jit, NEON_MUL, IR_I32, a, neon_shared(jit, NEON_REV64, IR_I32, b, 0));
    Reg sum = neon_unary(jit, NEON_UADDLP, IR_I32, cross, 0);
    Reg sources[3] = {neon_unary(jit, NEON_SHL, IR_I64, sum, 32)};
    sources[FIRST] = low_words(jit, a);
    sources[FLEXIBLE] = low_words(jit, b);
    return neon_ternary(jit, NEON_UMLAL, IR_I32, sources, 0);
}

static Reg multiply_high(Jit *jit, Reg a, Reg b) {
    Reg low = neon_binary(jit, NEON_UMULL, IR_I16, a, b);
    return neon_binary(jit, NEON_UZP2, IR_I16, low, neon_binary(jit, NEON_UMULL2, IR_I16, a, b));
}

/* A product or a shift that is added to `sum` in the same instruction, or none. */
static Reg accumulated(Jit *jit, IrType type, Reg sum, Reg term) {
    static const int opcodes[NEON_STORE + 1] = {
        [NEON_MUL] = NEON_MLA, [NEON_USHR] = NEON_USRA, [NEON_SSHR] = NEON_SSRA};
    const Instruction *source = jit_absorbable(jit, term);
    if (!source || !opcodes[source->opcode] || source->width != ir_size(type))
        return 0;
    return neon_ternary(jit, opcodes[source->opcode], type,
                        (Reg[]){sum, source->sources[FIRST], source->sources[FLEXIBLE]},
                        source->immediate);
}

/* A register of counts shifts left, and right where it is negative. */
static Reg shift(Jit *jit, IrValue node, int piece) {
    static const int by_constant[] = {NEON_SHL, NEON_USHR, NEON_SSHR};
    IrValue count = node->arguments[1];
    Reg x = jit_piece(jit, node->arguments[0], piece);
    if (count->primitive == IR_CONSTANT) {
        int bits = (int)(count->immediate % (8U * (unsigned)ir_size(node->type)));
        int opcode = by_constant[node->primitive - IR_SHIFT_LEFT];
        return bits ? neon_unary(jit, opcode, node->type, x, bits) : x;
    }
    Reg counts = jit_piece(jit, count, piece);
    if (node->primitive != IR_SHIFT_LEFT)
        counts = neon_shared(jit, NEON_NEG, node->type, counts, 0);
    return neon_binary(jit, node->primitive == IR_SHIFT_RIGHT_SIGNED ? NEON_SSHL : NEON_USHL,
                       node->type, x, counts);
}

static Reg lane_numbers(Jit *jit, IrType type, int piece) {
    int first = piece * jit_piece_lanes(jit, type);
    return neon_binary(jit, NEON_ADD, type, neon_shared(jit, NEON_LANE_INDEX, type, 0, 0),
                       jit_sequence(jit, ir_size(type), first, 1));
}

/* The integer primitives that are not simply their one instruction, or else none. */
static Reg integer_idiom(Jit *jit, IrValue node, Reg a, Reg b) {
    switch (node->primitive) {
    case IR_ADD: {
        Reg sum = accumulated(jit, node->type, a, b);
        return sum ? sum : accumulated(jit, node->type, b, a);
    }
    case IR_SUB:
        return jit_has_pattern(jit, a, 0) ? neon_unary(jit, NEON_NEG, node->type, b, 0) : 0;
    case IR_MUL:
        return node->type == IR_I64 ? multiply_64(jit, a, b) : 0;
    case IR_MUL_WIDE:
        a = low_words(jit, a);
        return neon_binary(jit, NEON_UMULL, IR_I32, a, low_words(jit, b));
    case IR_MUL_HIGH:
        return multiply_high(jit, a, b);
    default:
        return is_integer_abs(node) ? neon_unary(jit, NEON_ABS, node->type, a, 0) : 0;
    }
}

/* ---- Both ---- */

static const struct {
    uint16_t integer, floating;
} single[IR_PRIMITIVE_COUNT] = {
    [IR_ADD] = {NEON_ADD, NEON_FADD},   [IR_SUB] = {NEON_SUB, NEON_FSUB},
    [IR_MUL] = {NEON_MUL, NEON_FMUL},   [IR_DIV] = {0, NEON_FDIV},
    [IR_SQRT] = {0, NEON_FSQRT},        [IR_MIN] = {NEON_SMIN, 0},
    [IR_MAX] = {NEON_SMAX, 0},          [IR_MIN_UNSIGNED] = {NEON_UMIN, 0},
    [IR_MAX_UNSIGNED] = {NEON_UMAX, 0}, [IR_ROUND] = {0, NEON_FRINTN},
    [IR_FLOOR] = {0, NEON_FRINTM},      [IR_CEIL] = {0, NEON_FRINTP},
    [IR_TRUNC] = {0, NEON_FRINTZ},      [IR_TO_FLOAT] = {0, NEON_SCVTF},
    [IR_TO_INTEGER] = {NEON_FCVTZS, 0},
};

static Reg extreme(Jit *jit, IrValue node, Reg a, Reg b) {
    IrPrimitive primitive = node->primitive;
    int opcode = ir_is_float(node->type) ? float_extreme(node)
                 : node->type == IR_I64  ? 0
                                         : single[primitive].integer;
    if (opcode)
        return neon_binary(jit, opcode, node->type, a, b);
    bool least = primitive == IR_MIN || primitive == IR_MIN_UNSIGNED;
    Reg a_wins = neon_compare(jit, primitive <= IR_MAX ? IR_LESS : IR_LESS_UNSIGNED, node->type,
                              least ? a : b, least ? b : a);
    return neon_blend(jit, node->type, a_wins, a, b);
}

static Reg compute_from(Jit *jit, IrValue node, Reg a, Reg b) {
    IrPrimitive primitive = node->primitive;
    bool is_float = ir_is_float(node->type);
    if (ir_primitives[primitive].flags & IR_COMPARES)
        return neon_compare(jit, primitive, node->arguments[0]->type, a, b);
    if (primitive >= IR_AND && primitive <= IR_AND_NOT)
        return neon_bitwise(jit, primitive, a, b);
    Reg idiom = is_float ? 0 : integer_idiom(jit, node, a, b);
    if (idiom)
        return idiom;
    if (primitive >= IR_MIN && primitive <= IR_MAX_UNSIGNED)
        return extreme(jit, node, a, b);
    return neon_binary(jit, is_float ? single[primitive].floating : single[primitive].integer,
                       node->type, a, b);
}

Reg neon_compute(Jit *jit, IrValue node, int piece) {
    switch (node->primitive) {
    case IR_ADDRESS:
        return neon_unary(jit, NEON_ROW_ADDRESS, IR_I64, 0, (int)node->port);
    case IR_LANE:
        return lane_numbers(jit, node->type, piece);
    case IR_FMA:
    case IR_MAD:
        return fused(jit, node, piece);
    case IR_LOOKUP:
        return neon_lookup(jit, node, piece);
    case IR_SHIFT_LEFT:
    case IR_SHIFT_RIGHT:
    case IR_SHIFT_RIGHT_SIGNED:
        return shift(jit, node, piece);
    default:
        break;
    }
    Reg arguments[3] = {0};
    for (int i = 0; i < 3 && node->arguments[i]; i++)
        arguments[i] = jit_piece(jit, node->arguments[i], piece);
    if (node->primitive == IR_SELECT)
        return neon_blend(jit, node->type, arguments[0], arguments[1], arguments[2]);
    return compute_from(jit, node, arguments[0], arguments[1]);
}
