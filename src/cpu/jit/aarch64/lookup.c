/* Selects instructions for tables: TBL on up to four registers, or else a load for each lane.
 *
 * TBL needs adjacent registers, so the first few are kept from the allocator. A node fills them
 * once, and then looks up all its pieces. */
#include <string.h>

#include "cpu/jit/aarch64/aarch64.h"

enum { MOST_TABLE_BYTES = 4 * NEON_BYTES, MOST_ENTRIES = MOST_TABLE_BYTES / 4 };

/* A table of 64-bit entries that is too large is looked up as two of 32-bit halves. */
static IrType column_type(const IrTable *table) {
    return table->length * ir_size(table->type) > MOST_TABLE_BYTES ? IR_I32 : table->type;
}

static int column_registers(const IrTable *table) {
    if (table->length > MOST_ENTRIES)
        return 0;
    return MAX(table->length * ir_size(column_type(table)) / NEON_BYTES, 1);
}

int neon_table_registers(const IrKernel *ir) {
    int most = 0;
    for (int i = 0; i < ir_node_count(ir); i++) {
        if (ir->nodes[i]->primitive == IR_LOOKUP)
            most = MAX(most, column_registers(ir->nodes[i]->table));
    }
    return most;
}

static Reg gather(Jit *jit, const IrTable *table, Reg index) {
    Reg last = jit_splat(jit, BANK_VECTOR, ir_size(table->type), (uint64_t)table->length - 1);
    Reg sources[3] = {0, neon_shared(jit, NEON_AND, IR_I8, index, last)};
    sources[FLEXIBLE] = jit_splat(jit, BANK_VECTOR, 8, (uintptr_t)table->values);
    Reg result =
        neon_ternary(jit, NEON_GATHER, table->type, sources, jit_piece_lanes(jit, table->type));
    jit->block->instructions[jit->block->count].flags = TAKES_ADDRESS;
    return result;
}

static void load_column(Jit *jit, const IrTable *table, int offset) {
    uint8_t bytes[MOST_TABLE_BYTES] = {0};
    int size = ir_size(column_type(table));
    for (int i = 0; i < table->length; i++)
        memcpy(bytes + i * size, (const char *)table->values + i * ir_size(table->type) + offset,
               (size_t)size);
    for (int i = 0; i < column_registers(table); i++)
        jit_append(jit, (Instruction){.opcode = NEON_LOAD_TABLE,
                                      .width = (uint8_t)i,
                                      .flags = HAS_EFFECT,
                                      .immediate = jit_vector(jit, bytes + i * NEON_BYTES)});
}

/* The places of the bytes of each lane's entry. Tables with one index share them. */
static Reg byte_places(Jit *jit, IrType type, int length, Reg index) {
    int size = ir_size(type);
    Reg *places = jit_memo(jit, (int32_t[]){NEON_TBL_1, size, length, index});
    if (*places)
        return *places;
    uint8_t first_bytes[NEON_BYTES];
    for (int i = 0; i < NEON_BYTES; i++)
        first_bytes[i] = (uint8_t)(i / size * size);
    Reg spread = neon_binary(jit, NEON_TBL, IR_I8, index, jit_vector(jit, first_bytes));
    Reg starts = neon_unary(jit, NEON_SHL, IR_I8, spread, (int)ir_integer_type(type));
    Reg within = jit_splat(jit, BANK_VECTOR, size, 0x0706050403020100);
    Reg entry_bits = jit_splat(jit, BANK_VECTOR, 1, (uint64_t)(length - 1) * (uint64_t)size);
    return *places = neon_blend(jit, IR_I8, entry_bits, starts, within);
}

static Reg look_up(Jit *jit, const IrTable *table, Reg index) {
    Reg places = byte_places(jit, column_type(table), table->length, index);
    return neon_binary(jit, NEON_TBL_1 + column_registers(table) / 2, IR_I8, 0, places);
}

static Reg *half_of(Jit *jit, IrValue node, int piece, int half) {
    return jit_memo(jit, (int32_t[]){NEON_TBL_4, node->index, piece / 2, half});
}

/* Two pieces look up their low halves together, and later their high ones. */
static void look_up_halves(Jit *jit, IrValue node) {
    int count = jit_piece_count(jit, node->type, jit->lanes);
    for (int half = 0; half < 2; half++) {
        load_column(jit, node->table, 4 * half);
        for (int piece = 0; piece < count; piece += 2) {
            Reg even = jit_piece(jit, node->arguments[0], piece);
            Reg odd = jit_piece(jit, node->arguments[0], MIN(piece + 1, count - 1));
            Reg found = look_up(jit, node->table, neon_shared(jit, NEON_UZP1, IR_I32, even, odd));
            *half_of(jit, node, piece, half) = found;
        }
    }
}

Reg neon_lookup(Jit *jit, IrValue node, int piece) {
    const IrTable *table = node->table;
    Reg index = jit_piece(jit, node->arguments[0], piece);
    if (!column_registers(table))
        return gather(jit, table, index);
    if (column_type(table) == table->type) {
        if (piece == 0)
            load_column(jit, table, 0);
        return look_up(jit, table, index);
    }
    if (piece == 0)
        look_up_halves(jit, node);
    Reg low = *half_of(jit, node, piece, 0);
    return neon_interleave(jit, IR_I32, low, *half_of(jit, node, piece, 1), piece % 2);
}
