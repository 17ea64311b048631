/* Selects instructions for bits, comparisons and choices. */
#include "cpu/jit/aarch64/aarch64.h"

/* ---- Bits ---- */

/* The sign bits of 64 bits of floats of this size. */
static uint64_t signs(int size) {
    return size == 8 ? bit(63) : bit(63) | bit(31);
}

/* x if the value is ~x, made for this one user. */
static Reg complement_of(const Jit *jit, Reg value) {
    const Instruction *source = neon_made_by(jit, value, NEON_NOT);
    return source ? source->sources[FIRST] : 0;
}

static Reg complement(Jit *jit, Reg value) {
    Reg opposite = complement_of(jit, value);
    return opposite ? opposite : neon_unary(jit, NEON_NOT, IR_I8, value, 0);
}

/* Instructions that need no register for the constant. FABS and FNEG touch only the sign, even of a
 * NaN. */
static Reg with_constant(Jit *jit, IrPrimitive primitive, Reg x, uint64_t bits) {
    if (primitive == IR_XOR && bits == UINT64_MAX)
        return complement(jit, x);
    for (IrType type = IR_F32; type <= IR_F64; type++) {
        if (primitive == IR_XOR && bits == signs(ir_size(type)))
            return neon_unary(jit, NEON_FNEG, type, x, 0);
        if (primitive == IR_AND && bits == ~signs(ir_size(type)))
            return neon_unary(jit, NEON_FABS, type, x, 0);
    }
    return 0;
}

/* x if the value is some constant bits of x, made for this one user. */
static Reg masked_source(const Jit *jit, Reg value, uint64_t *bits) {
    const Instruction *source = neon_made_by(jit, value, NEON_FABS);
    if (source) {
        *bits = ~signs(source->width);
        return source->sources[FIRST];
    }
    source = neon_made_by(jit, value, NEON_AND);
    const uint64_t *pattern = source ? jit_pattern(jit, source->sources[FLEXIBLE]) : NULL;
    if (!pattern)
        return 0;
    *bits = *pattern;
    return source->sources[FIRST];
}

/* Some bits of one value and the others of another, as in copysign, are one choice. */
static Reg merged_fields(Jit *jit, Reg a, Reg b) {
    uint64_t a_bits = 0;
    uint64_t b_bits = 0;
    a = masked_source(jit, a, &a_bits);
    b = masked_source(jit, b, &b_bits);
    if (!a || !b || a_bits != ~b_bits)
        return 0;
    return neon_blend(jit, IR_I64, jit_splat(jit, BANK_VECTOR, 8, a_bits), a, b);
}

Reg neon_bitwise(Jit *jit, IrPrimitive primitive, Reg a, Reg b) {
    static const int plain[] = {
        [IR_AND] = NEON_AND, [IR_OR] = NEON_ORR, [IR_XOR] = NEON_EOR, [IR_AND_NOT] = NEON_BIC};
    static const int complemented[] = {
        [IR_AND] = NEON_BIC, [IR_OR] = NEON_ORN, [IR_XOR] = 0, [IR_AND_NOT] = NEON_AND};
    const uint64_t *pattern = jit_pattern(jit, b);
    Reg idiom = pattern              ? with_constant(jit, primitive, a, *pattern)
                : primitive == IR_OR ? merged_fields(jit, a, b)
                                     : 0;
    if (idiom)
        return idiom;
    if (complemented[primitive] && complement_of(jit, b))
        return neon_binary(jit, complemented[primitive], IR_I8, a, complement_of(jit, b));
    if (primitive <= IR_OR && complement_of(jit, a))
        return neon_binary(jit, complemented[primitive], IR_I8, b, complement_of(jit, a));
    return neon_binary(jit, plain[primitive], IR_I8, a, b);
}

/* ---- Comparisons ---- */

/* x if the value is |x|, as a constant with no sign is of itself. */
static Reg magnitude_source(const Jit *jit, IrType type, Reg value) {
    const uint64_t *pattern = jit_pattern(jit, value);
    if (pattern)
        return *pattern & signs(ir_size(type)) ? 0 : value;
    const Instruction *source = neon_made_by(jit, value, NEON_FABS);
    return source && source->width == ir_size(type) ? source->sources[FIRST] : 0;
}

static Reg differ(Jit *jit, IrType type, Reg a, Reg b) {
    if (ir_is_float(type) || !jit_has_pattern(jit, b, 0))
        return complement(jit, neon_compare(jit, IR_EQUAL, type, a, b));
    const Instruction *both = neon_made_by(jit, a, NEON_AND);
    return neon_binary(jit, NEON_CMTST, type, both ? both->sources[FIRST] : a,
                       both ? both->sources[FLEXIBLE] : a);
}

Reg neon_compare(Jit *jit, IrPrimitive primitive, IrType type, Reg a, Reg b) {
    static const struct {
        int integer, floating, of_magnitudes;
    } mirrored[] = {[IR_EQUAL] = {NEON_CMEQ, NEON_FCMEQ, 0},
                    [IR_LESS] = {NEON_CMGT, NEON_FCMGT, NEON_FACGT},
                    [IR_LESS_EQUAL] = {NEON_CMGE, NEON_FCMGE, NEON_FACGE},
                    [IR_LESS_UNSIGNED] = {NEON_CMHI, 0, 0}};
    if (primitive == IR_NOT_EQUAL)
        return differ(jit, type, a, b);
    if (!ir_is_float(type))
        return neon_binary(jit, mirrored[primitive].integer, type, b, a);
    Reg signed_a = magnitude_source(jit, type, a);
    Reg signed_b = magnitude_source(jit, type, b);
    if (primitive != IR_EQUAL && signed_a && signed_b)
        return neon_binary(jit, mirrored[primitive].of_magnitudes, type, signed_b, signed_a);
    return neon_binary(jit, mirrored[primitive].floating, type, b, a);
}

/* ---- Choices ---- */

Reg neon_blend(Jit *jit, IrType type, Reg mask, Reg a, Reg b) {
    (void)type;
    if (jit_has_pattern(jit, b, 0))
        return neon_bitwise(jit, IR_AND, a, mask);
    if (jit_has_pattern(jit, a, 0))
        return neon_bitwise(jit, IR_AND_NOT, b, mask);
    Reg opposite = complement_of(jit, mask);
    return neon_ternary(jit, opposite ? NEON_BIF : NEON_BIT, IR_I8,
                        (Reg[]){b, a, opposite ? opposite : mask}, 0);
}

/* A choice can overwrite any of its three sources. No other exchange saves anything. */
bool neon_exchange(Instruction *instruction, int lower, int higher) {
    static const uint16_t exchanged[][4] = {
        [FIRST] = {NEON_BIF, NEON_BIT, 0, 0},
        [FLEXIBLE] = {NEON_BSL, NEON_BSL_CROSSED, NEON_BIT, NEON_BIF}};
    if (lower != TIED || instruction->opcode < NEON_BIT || instruction->opcode > NEON_BSL_CROSSED)
        return false;
    uint16_t opcode = exchanged[higher][instruction->opcode - NEON_BIT];
    if (opcode)
        instruction->opcode = opcode;
    return opcode != 0;
}

/* A pairwise maximum brings a whole register into 64 bits much sooner than one across lanes. */
void neon_test_any(Jit *jit, IrValue mask) {
    int bytes = jit_piece_bytes(jit, mask->type);
    int lanes = jit_piece_lanes(jit, mask->type);
    Reg any = 0;
    for (int i = 0; i < jit_piece_count(jit, mask->type, jit->lanes); i++) {
        Reg piece = jit_piece(jit, mask, i);
        if (jit->block->partial && mask->section == IR_PER_LANE)
            piece =
                neon_bitwise(jit, IR_AND, piece, jit_active(jit, mask->type, 1, i * lanes, lanes));
        any = any ? neon_bitwise(jit, IR_OR, any, piece) : piece;
    }
    if (bytes == NEON_BYTES)
        any = neon_binary(jit, NEON_UMAXP, IR_I32, any, any);
    jit_append(jit, (Instruction){.opcode = NEON_TEST,
                                  .width = (uint8_t)MIN(bytes, 8),
                                  .flags = HAS_EFFECT,
                                  .sources[FIRST] = any});
}
