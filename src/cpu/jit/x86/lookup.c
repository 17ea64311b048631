/* Selects instructions for tables: a tree of choices between permutes, or else a gather. */
#include <string.h>

#include "cpu/jit/x86/x86.h"

enum { MAX_LEAVES = 4 };

/* A lookup's table, or one 32-bit half of each of its entries. */
typedef struct Column {
    IrValue node;
    IrType type;
    int offset; /* within an entry */
} Column;

static Reg gather(Jit *jit, const IrTable *table, Reg index) {
    int size = ir_size(table->type);
    int width = jit_width(jit, table->type);
    Reg wrapped = x86_bitwise(jit, IR_AND, table->type, index,
                              jit_splat(jit, BANK_VECTOR, size, (uint64_t)table->length - 1));
    Instruction instruction = {.opcode = X86_GATHER,
                               .width = (uint8_t)width,
                               .flags = TAKES_ADDRESS |
                                        (uint8_t)(x86_has_avx512(jit) ? NEEDS_MASK : NEEDS_VECTOR),
                               .immediate = size,
                               .sources[FIRST] = wrapped};
    instruction.sources[TIED] = jit_splat(jit, BANK_VECTOR, 8, 0);
    instruction.sources[FLEXIBLE] = jit_splat(jit, BANK_VECTOR, 8, (uintptr_t)table->values);
    instruction.result = jit_virtual(jit, BANK_VECTOR, width);
    return jit_append(jit, instruction);
}

/* Several tables often have one index, and share the work on it. */
static Reg shared(Jit *jit, int opcode, Reg first, Reg flexible, int immediate) {
    Reg *value = jit_memo(jit, (int32_t[]){opcode, first, flexible, immediate});
    if (!*value)
        *value = x86_binary(jit, opcode, jit->target.vector_bytes, first, flexible, immediate);
    return *value;
}

static int leaf_lanes(const Jit *jit, IrType type) {
    return (x86_has_avx512(jit) ? 2 : 1) * jit->target.vector_bytes / ir_size(type);
}

/* One register of a column. A shorter one repeats, so the index wraps as it should. */
static Reg column_part(Jit *jit, Column column, int part) {
    Reg *constant = jit_memo(jit, (int32_t[]){X86_MOVUPS, column.node->index, column.offset, part});
    if (*constant)
        return *constant;
    uint8_t bytes[MAX_VECTOR_BYTES];
    int size = ir_size(column.type);
    int lanes = jit->target.vector_bytes / size;
    const char *values = (const char *)column.node->table->values + column.offset;
    for (int i = 0; i < lanes; i++) {
        int entry = (part * lanes + i) & (column.node->table->length - 1);
        memcpy(bytes + i * size, values + entry * ir_size(column.node->type), (size_t)size);
    }
    return *constant = jit_vector(jit, bytes);
}

static Reg permute(Jit *jit, Column column, int leaf, Reg index) {
    int width = jit->target.vector_bytes;
    if (!x86_has_avx512(jit) || column.node->table->length < leaf_lanes(jit, column.type))
        return x86_binary(jit, x86_for_float(X86_PERMD, column.type), width, index,
                          column_part(jit, column, leaf), 0);
    Reg sources[3] = {index, column_part(jit, column, 2 * leaf), 0};
    sources[2] = column_part(jit, column, 2 * leaf + 1);
    return x86_ternary(jit, x86_for_float(X86_PERMI2D, column.type), width, sources, 0);
}

/* `set` where a bit of the index is set, else `clear`. */
static Reg choose_by_bit(Jit *jit, IrType type, Reg index, int place, Reg set, Reg clear) {
    Instruction blend = {.width = (uint8_t)jit->target.vector_bytes, .sources = {0, clear, set}};
    if (x86_has_avx512(jit)) {
        blend.opcode = (uint16_t)x86_for_integer(X86_PBLENDMB, type);
        blend.sources[MASK] = shared(jit, x86_for_integer(X86_PTESTMB, type), index,
                                     jit_splat(jit, BANK_VECTOR, ir_size(type), bit(place)), 0);
    } else {
        blend.opcode = X86_BLENDVPS;
        blend.sources[MASK] = shared(jit, X86_PSLLD, 0, index, 31 - place);
    }
    return x86_add(jit, blend);
}

static Reg look_up_column(Jit *jit, Column column, Reg index) {
    int lanes = leaf_lanes(jit, column.type);
    int count = MAX(column.node->table->length / lanes, 1);
    Reg leaves[MAX_LEAVES] = {0};
    for (int i = 0; i < count; i++)
        leaves[i] = permute(jit, column, i, index);
    for (int place = log2_of(lanes); count > 1; count /= 2, place++) {
        for (int i = 0; i < count; i += 2)
            leaves[i / 2] = choose_by_bit(jit, column.type, index, place, leaves[i + 1], leaves[i]);
    }
    return leaves[0];
}

/* AVX2 permutes only 32-bit words, so two pieces look up their low halves together, and then
 * their high ones. */
static Reg look_up_halves(Jit *jit, IrValue node, int piece) {
    int last = jit_piece_count(jit, node->type, jit->lanes) - 1;
    Reg even = jit_piece(jit, node->arguments[0], piece & ~1);
    Reg odd = jit_piece(jit, node->arguments[0], MIN(piece | 1, last));
    Reg indices = shared(jit, X86_SHUFPS, even, odd, 0x88);
    Reg halves[2];
    for (int i = 0; i < 2; i++) {
        Reg *half = jit_memo(jit, (int32_t[]){X86_PERMD, indices, node->index, i});
        if (!*half)
            *half = look_up_column(jit, (Column){node, IR_I32, 4 * i}, indices);
        halves[i] = *half;
    }
    return x86_binary(jit, piece & 1 ? X86_UNPCKHPS : X86_UNPCKLPS, 32, halves[0], halves[1], 0);
}

Reg x86_lookup(Jit *jit, IrValue node, int piece) {
    IrType type = x86_has_avx512(jit) ? node->type : IR_I32;
    Reg index = jit_piece(jit, node->arguments[0], piece);
    if (node->table->length > MAX_LEAVES * leaf_lanes(jit, type))
        return gather(jit, node->table, index);
    if (ir_size(type) < ir_size(node->type))
        return look_up_halves(jit, node, piece);
    return look_up_column(jit, (Column){node, type, 0}, index);
}
