/* Selects instructions for bits, comparisons and choices. */
#include "cpu/jit/x86/x86.h"

/* The instruction for a value with one user, if it is of the table and has no mask yet. */
static const Instruction *unmasked_source(const Jit *jit, Reg value) {
    const Instruction *source = jit_absorbable(jit, value);
    return source && source->opcode < X86_OPCODE_END && !source->sources[MASK] ? source : NULL;
}

/* ---- Bits ---- */

static int bitwise_family(int opcode) {
    bool is_bitwise = opcode >= X86_ANDPS && opcode <= X86_XORPD;
    return is_bitwise ? opcode - (opcode - X86_ANDPS) % 2 : 0;
}

static int apply_bitwise(int family, int first, int second) {
    return family == X86_ANDPS    ? first & second
           : family == X86_ANDNPS ? ~first & second
           : family == X86_ORPS   ? first | second
                                  : first ^ second;
}

/* The truth table of a value among a ternary instruction's sources, which it joins if it is new.
 * -1 if there is no room. */
static int source_table(Reg sources[3], Reg value) {
    static const int tables[3] = {0xf0, 0xcc, 0xaa};
    for (int i = 0; i < 3; i++) {
        if (!sources[i] || sources[i] == value) {
            sources[i] = value;
            return tables[i];
        }
    }
    return -1;
}

static int operand_table(const Jit *jit, Reg sources[3], Reg value, bool absorb) {
    const Instruction *inner = unmasked_source(jit, value);
    if (!absorb)
        return source_table(sources, value);
    if (!inner || !bitwise_family(inner->opcode))
        return -1;
    int first = source_table(sources, inner->sources[FIRST]);
    int second = source_table(sources, inner->sources[FLEXIBLE]);
    return second < 0 || first < 0
               ? -1
               : apply_bitwise(bitwise_family(inner->opcode), first, second) & 0xff;
}

/* One instruction for this one and either or both of those before it, or none. */
static Reg ternary_logic(Jit *jit, int family, IrType type, Reg first, Reg second) {
    for (int absorbed = 3; absorbed > 0; absorbed--) {
        Reg sources[3] = {0};
        int first_table = operand_table(jit, sources, first, absorbed & 1);
        int second_table = operand_table(jit, sources, second, absorbed & 2);
        if (first_table >= 0 && second_table >= 0 && sources[2])
            return x86_ternary(jit, x86_for_float(X86_PTERNLOGD, type), jit_width(jit, type),
                               sources, apply_bitwise(family, first_table, second_table) & 0xff);
    }
    return 0;
}

/* A comparison under a mask is their conjunction. */
static Reg masked_comparison(Jit *jit, Reg comparison, Reg mask) {
    const Instruction *source = unmasked_source(jit, comparison);
    if (!source || !x86_opcodes[source->opcode].element)
        return 0;
    Instruction masked = *source;
    masked.sources[MASK] = mask;
    return x86_add(jit, masked);
}

static Reg mask_logic(Jit *jit, IrPrimitive primitive, Reg a, Reg b) {
    if (primitive == IR_XOR && jit_has_pattern(jit, b, UINT64_MAX))
        return x86_unary(jit, X86_KNOTQ, 16, a, 0);
    Reg both = primitive == IR_AND ? masked_comparison(jit, b, a) : 0;
    if (both)
        return both;
    static const int opcodes[] = {
        [IR_AND] = X86_KANDQ, [IR_OR] = X86_KORQ, [IR_XOR] = X86_KXORQ, [IR_AND_NOT] = X86_KANDNQ};
    return x86_binary(jit, opcodes[primitive], 32, b, a, 0);
}

/* x if the value is ~x, made for this one user. */
static Reg complement_of(const Jit *jit, Reg value) {
    const Instruction *source = unmasked_source(jit, value);
    if (source && source->opcode == X86_KNOTQ)
        return source->sources[FLEXIBLE];
    return source && bitwise_family(source->opcode) == X86_XORPS &&
                   jit_has_pattern(jit, source->sources[FLEXIBLE], UINT64_MAX)
               ? source->sources[FIRST]
               : 0;
}

Reg x86_bitwise(Jit *jit, IrPrimitive primitive, IrType type, Reg a, Reg b) {
    if (primitive == IR_AND && (complement_of(jit, a) || complement_of(jit, b))) {
        Reg kept = complement_of(jit, b) ? a : b;
        b = complement_of(jit, kept == a ? b : a);
        a = kept;
        primitive = IR_AND_NOT;
    }
    if (jit_bank(jit, type) == BANK_MASK)
        return mask_logic(jit, primitive, a, b);
    static const int families[] = {
        [IR_AND] = X86_ANDPS, [IR_OR] = X86_ORPS, [IR_XOR] = X86_XORPS, [IR_AND_NOT] = X86_ANDNPS};
    int family = families[primitive];
    Reg first = primitive == IR_AND_NOT ? b : a;
    Reg second = primitive == IR_AND_NOT ? a : b;
    Reg merged = x86_has_avx512(jit) ? ternary_logic(jit, family, type, first, second) : 0;
    return merged ? merged
                  : x86_binary(jit, x86_for_float(family, type), jit_width(jit, type), first,
                               second, 0);
}

/* ---- Comparisons ---- */

static Reg compare_integer_vectors(Jit *jit, IrPrimitive primitive, IrType type, Reg a, Reg b) {
    bool orders = primitive == IR_LESS || primitive == IR_LESS_EQUAL;
    int opcode = x86_for_integer(orders ? X86_PCMPGTB : X86_PCMPEQB, type);
    Reg mask = x86_binary(jit, opcode, jit_width(jit, type), primitive == IR_LESS ? b : a,
                          primitive == IR_LESS ? a : b, 0);
    if (primitive == IR_LESS || primitive == IR_EQUAL)
        return mask;
    return x86_bitwise(jit, IR_XOR, type, mask, jit_splat(jit, BANK_VECTOR, 8, UINT64_MAX));
}

Reg x86_compare(Jit *jit, IrPrimitive primitive, IrType type, Reg a, Reg b) {
    static const int predicates[] = {[IR_EQUAL] = 0,
                                     [IR_LESS] = 1,
                                     [IR_LESS_UNSIGNED] = 1,
                                     [IR_LESS_EQUAL] = 2,
                                     [IR_NOT_EQUAL] = 4};
    int width = jit_width(jit, type);
    if (ir_is_float(type))
        return x86_binary(jit, x86_for_float(x86_has_avx512(jit) ? X86_KCMPPS : X86_CMPPS, type),
                          width, a, b, predicates[primitive]);
    if (!x86_has_avx512(jit))
        return compare_integer_vectors(jit, primitive, type, a, b);
    const Instruction *source = unmasked_source(jit, a);
    if (primitive == IR_NOT_EQUAL && jit_has_pattern(jit, b, 0) && source &&
        bitwise_family(source->opcode) == X86_ANDPS)
        return x86_binary(jit, x86_for_integer(X86_PTESTMB, type), width, source->sources[FIRST],
                          source->sources[FLEXIBLE], 0);
    int first = primitive == IR_LESS_UNSIGNED ? X86_PCMPUB : X86_PCMPB;
    return x86_binary(jit, x86_for_integer(first, type), width, a, b, predicates[primitive]);
}

/* ---- Choices ---- */

static Reg blend_vectors(Jit *jit, IrType type, Reg mask, Reg a, Reg b) {
    if (jit_has_pattern(jit, b, 0))
        return x86_bitwise(jit, IR_AND, type, mask, a);
    if (jit_has_pattern(jit, a, 0))
        return x86_bitwise(jit, IR_AND_NOT, type, b, mask);
    int opcode = ir_size(type) < 4 ? X86_PBLENDVB : x86_for_float(X86_BLENDVPS, type);
    return x86_add(jit, (Instruction){.opcode = (uint16_t)opcode,
                                      .width = (uint8_t)jit_width(jit, type),
                                      .sources = {0, b, a, mask}});
}

/* Puts the mask on the instruction that makes `a`, where it can take one. */
static Reg blend_with_mask(Jit *jit, IrType type, Reg mask, Reg a, Reg b) {
    bool clears = jit_has_pattern(jit, b, 0);
    const Instruction *source = unmasked_source(jit, a);
    Instruction masked = {.width = (uint8_t)jit_width(jit, type), .sources[FLEXIBLE] = a};
    if (source && x86_opcodes[source->opcode].element == ir_size(type) &&
        source->width == masked.width && (clears || !source->sources[TIED])) {
        masked = *source;
        if (!clears)
            masked.sources[TIED] = b;
    } else if (clears) {
        masked.opcode = (uint16_t)x86_for_integer(X86_MOVDQU8, type);
    } else {
        masked.opcode = (uint16_t)x86_for_integer(X86_PBLENDMB, type);
        masked.sources[FIRST] = b;
    }
    masked.sources[MASK] = mask;
    masked.flags |= clears ? ZEROING : 0;
    return x86_add(jit, masked);
}

Reg x86_blend(Jit *jit, IrType type, Reg mask, Reg a, Reg b) {
    Reg opposite = complement_of(jit, mask);
    return (x86_has_avx512(jit) ? blend_with_mask : blend_vectors)(
        jit, type, opposite ? opposite : mask, opposite ? b : a, opposite ? a : b);
}

void x86_test_any(Jit *jit, IrValue mask) {
    IrType type = mask->type;
    int lanes = jit_piece_lanes(jit, type);
    bool tests_two = x86_has_avx512(jit) && lanes >= 8;
    Reg before = 0;
    Reg last = 0;
    for (int i = 0; i < jit_piece_count(jit, type, jit->lanes); i++) {
        before = before ? x86_bitwise(jit, IR_OR, type, before, last) : last;
        last = jit_piece(jit, mask, i);
        if (jit->block->partial && mask->section == IR_PER_LANE)
            last = x86_bitwise(jit, IR_AND, type, last, jit_active(jit, type, 1, i * lanes, lanes));
    }
    Instruction test = {.width = MIN_VECTOR_BYTES, .flags = HAS_EFFECT};
    if (tests_two) {
        test.opcode = (uint16_t)(X86_KORTESTB + log2_of(lanes / 8));
        test.sources[FIRST] = before ? before : last;
        test.sources[FLEXIBLE] = last;
    } else {
        test.opcode = X86_TEST_LANES;
        test.width = (uint8_t)jit_width(jit, type);
        test.immediate =
            (int32_t)(bit(x86_has_avx512(jit) ? lanes : jit_piece_bytes(jit, type)) - 1);
        test.sources[FIRST] = before ? x86_bitwise(jit, IR_OR, type, before, last) : last;
    }
    jit_append(jit, test);
}
