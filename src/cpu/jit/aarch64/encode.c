#include "cpu/jit/aarch64/encode.h"

#include <string.h>

#include "base/numbers.h"

static Word field(int64_t value, int lowest, int count) {
    return (Word)((uint64_t)value & (bit(count) - 1)) << lowest;
}

static Word registers(int d, int n, int m) {
    return (Word)(d | n << 5 | m << 16);
}

/* ---- Vector instructions ---- */

static Word size_and_immediate(NeonForm form, int size, int immediate) {
    int order = log2_of(size);
    switch (form) {
    case FORM_INTEGER:
        return field(order, 22, 2);
    case FORM_FLOAT:
        return field(size == 8, 22, 1);
    case FORM_NARROW_FLOAT:
        return field(size == 4, 22, 1);
    case FORM_LEFT:
        return field(8 * size + immediate, 16, 7);
    case FORM_RIGHT:
        return field(16 * size - immediate, 16, 7);
    case FORM_BYTE_OFFSET:
        return field(immediate, 11, 4);
    case FORM_LANE:
        return field((2 * immediate + 1) * size, 16, 5);
    case FORM_MEMORY_LANE:
        return field(immediate * size / 8, 30, 1) | field(MIN(order, 2), 14, 2) |
               field(immediate * size + (size == 8), 10, 3);
    default:
        return 0;
    }
}

Word a64_vector(NeonOpcode opcode, NeonFields fields) {
    static const struct {
        Word bits;
        NeonForm form;
    } opcodes[NEON_OPCODE_END] = {
#define OPCODE(NAME, bits, form, ...) [NEON_##NAME] = {(bits), FORM_##form},
#include "cpu/jit/aarch64/opcodes.inc"
    };
    NeonForm form = opcodes[opcode].form;
    return opcodes[opcode].bits | size_and_immediate(form, fields.size, fields.immediate) |
           (form == FORM_CROSSED ? registers(fields.d, fields.m, fields.n)
                                 : registers(fields.d, fields.n, fields.m));
}

/* ---- Memory ---- */

/* The stores. Bit 22 makes each a load. */
static const struct {
    int bytes;
    Word single, pair;
} units[] = {
    [UNIT_B] = {1, 0x3d000000, 0},           [UNIT_H] = {2, 0x7d000000, 0},
    [UNIT_S] = {4, 0xbd000000, 0x2c000000},  [UNIT_D] = {8, 0xfd000000, 0x6c000000},
    [UNIT_Q] = {16, 0x3d800000, 0xac000000}, [UNIT_X] = {8, 0xf9000000, 0xa8000000},
};

bool a64_reaches(Unit unit, int32_t offset) {
    int bytes = units[unit].bytes;
    return offset >= 0 && (offset & (bytes - 1)) == 0 && offset < A64_IMMEDIATE_LIMIT * bytes;
}

Word a64_transfer(Transfer transfer) {
    return units[transfer.unit].single | field(transfer.loads, 22, 1) |
           field(transfer.offset / units[transfer.unit].bytes, 10, 12) |
           registers(transfer.reg, transfer.base, 0);
}

Word a64_pair(Word before, Transfer transfer, bool streaming) {
    enum { PLACES = 64 };
    int bytes = units[transfer.unit].bytes;
    Transfer other = transfer;
    other.reg = (int)(before & 31);
    other.offset = (int32_t)(before >> 10 & 0xfff) * bytes;
    bool depends =
        other.reg == transfer.reg || (transfer.unit == UNIT_X && other.reg == other.base);
    if (!units[transfer.unit].pair || a64_transfer(other) != before ||
        magnitude(other.offset - transfer.offset) != bytes || (transfer.loads && depends))
        return 0;
    Transfer low = other.offset < transfer.offset ? other : transfer;
    Transfer high = other.offset < transfer.offset ? transfer : other;
    if (low.offset >= PLACES * bytes)
        return 0;
    return units[low.unit].pair | field(low.loads || !streaming, 24, 1) | field(low.loads, 22, 1) |
           field(low.offset / bytes, 15, 7) | field(high.reg, 10, 5) |
           registers(low.reg, low.base, 0);
}

Word a64_prefetch(int base, int32_t offset) {
    return 0xf9800000 | field(offset / 8, 10, 12) | registers(0, base, 0);
}

/* ---- Scalar instructions ---- */

Word a64_arithmetic(Arithmetic op, int d, int n, int m, int shift) {
    return 0x8b000000 | field(op, 29, 2) | field(shift, 10, 6) | registers(d, n, m);
}

Word a64_arithmetic_immediate(Arithmetic op, int d, int n, int immediate) {
    return 0x91000000 | field(op, 29, 2) | field(immediate, 10, 12) | registers(d, n, 0);
}

Word a64_move_bits(int d, uint16_t bits, int shift, bool keeps) {
    return 0xd2800000 | field(keeps, 29, 1) | field(shift / 16, 21, 2) | field(bits, 5, 16) |
           (Word)d;
}

Word a64_bit_field(int d, int n, int lowest, int count) {
    return 0xd3400000 | field(lowest, 16, 6) | field(lowest + count - 1, 10, 6) |
           registers(d, n, 0);
}

Word a64_choose(A64Condition condition, int d, int n, int m) {
    return 0x9a800000 | field(condition, 12, 4) | registers(d, n, m);
}

Word a64_nop(void) {
    return 0xd503201f;
}

Word a64_return(void) {
    return 0xd65f03c0;
}

/* ---- Distances ---- */

enum { JUMP = 0x14, JUMP_IF_CLEAR = 0x36, JUMP_IF = 0x54 };

Word a64_jump(void) {
    return field(JUMP, 24, 8);
}

Word a64_jump_if(A64Condition condition) {
    return field(JUMP_IF, 24, 8) | condition;
}

Word a64_jump_if_clear(int reg, int place) {
    return field(JUMP_IF_CLEAR, 24, 8) | field(place, 19, 5) | (Word)reg;
}

Word a64_page_address(int d) {
    return 0x90000000 | (Word)d;
}

static void set_bits(uint8_t *at, Word bits) {
    Word word;
    memcpy(&word, at, sizeof word);
    word |= bits;
    memcpy(at, &word, sizeof word);
}

void a64_patch(uint8_t *end, int64_t distance) {
    uint8_t *last = end - sizeof(Word);
    int64_t words = distance / 4 + 1;
    switch (end[-1]) {
    case JUMP:
        set_bits(last, field(words, 0, 26));
        break;
    case JUMP_IF:
        set_bits(last, field(words, 5, 19));
        break;
    case JUMP_IF_CLEAR:
        set_bits(last, field(words, 5, 14));
        break;
    default: {
        uint8_t *first = last - sizeof(Word);
        int64_t address = (intptr_t)end + distance;
        int64_t pages = (address >> 12) - ((intptr_t)first >> 12);
        set_bits(first, field(pages, 29, 2) | field(pages >> 2, 5, 19));
        set_bits(last, field(address, 10, 12));
    }
    }
}
