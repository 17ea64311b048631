#include "cpu/jit/x86/encode.h"

#include <string.h>

#include "base/numbers.h"

enum { PREFIX_NP, PREFIX_66, PREFIX_F3, PREFIX_F2 };

const OpcodeInfo x86_opcodes[X86_OPCODE_END] = {
#define OPCODE(NAME, name, encodings, prefix, map, byte, w, element, reg, vvvv, rm, flags)         \
    [X86_##NAME] = {encodings,     PREFIX_##prefix, map,          byte, w, element,                \
                    OPERAND_##reg, OPERAND_##vvvv,  OPERAND_##rm, flags},
#include "cpu/jit/x86/opcodes.inc"
};

static uint8_t *put(uint8_t *at, int byte) {
    *at = (uint8_t)byte;
    return at + 1;
}

static uint8_t *put_bytes(uint8_t *at, const void *bytes, size_t size) {
    return (uint8_t *)memcpy(at, bytes, size) + size;
}

static uint8_t *put_32(uint8_t *at, int32_t value) {
    return put_bytes(at, &value, sizeof value);
}

static bool fits_a_byte(int32_t value) {
    return value >= INT8_MIN && value <= INT8_MAX;
}

/* ModRM, SIB and displacement. A one-byte displacement counts in `unit`s, a power of two. */
static inline uint8_t *put_operands(uint8_t *at, int reg, Operand rm, int unit) {
    int base = rm.base & 7;
    reg = (reg & 7) << 3;
    if (!rm.is_memory)
        return put(at, 0xc0 | reg | base);
    int32_t units = rm.displacement >> __builtin_ctz((unsigned)unit);
    bool is_short = units * unit == rm.displacement && fits_a_byte(units);
    int mode = rm.displacement == 0 && base != RBP ? 0x00 : is_short ? 0x40 : 0x80;
    at = put(at, mode | reg | (rm.scale ? RSP : base));
    if (rm.scale)
        at = put(at, __builtin_ctz(rm.scale) << 6 | (rm.index & 7) << 3 | base);
    else if (base == RSP)
        at = put(at, RSP << 3 | RSP);
    return mode == 0x00 ? at : mode == 0x40 ? put(at, units) : put_32(at, rm.displacement);
}

/* The R, X and B bits, which extend reg, index and base. EVEX extends a register rm with X. */
static inline int extension_bits(int reg, Operand rm) {
    int x = rm.is_memory ? rm.index >> 3 & 1 : rm.base >> 4;
    return (reg >> 3 & 1) << 2 | x << 1 | (rm.base >> 3 & 1);
}

uint8_t *x86_encode(uint8_t *restrict at, Opcode opcode, const Fields *fields) {
    const OpcodeInfo *info = &x86_opcodes[opcode];
    Operand rm = fields->rm;
    int reg = info->reg == OPERAND_NONE ? info->flags / DIGIT : fields->reg;
    int vvvv = info->vvvv == OPERAND_NONE ? 0 : fields->vvvv;
    int inverted = ~extension_bits(reg, rm) & 7;
    int length = fields->width >> 5;
    bool is_evex = !(info->encodings & VEX) || fields->width == 64 || fields->mask ||
                   fields->broadcast || (reg | vvvv | rm.base | rm.index) >= 16;
    int w = (info->w >> is_evex & 1) << 7;
    int shared = w | (~vvvv & 15) << 3 | info->prefix;
    int unit = 1;
    if (is_evex) {
        int last = fields->zeroing << 7 | length << 5 | fields->broadcast << 4 |
                   (~(vvvv | rm.index) & 16) >> 1 | fields->mask;
        at =
            put(put(put(put(at, 0x62), inverted << 5 | (~reg & 16) | info->map), shared | 4), last);
        if (rm.is_memory)
            unit = fields->broadcast ? info->element : x86_kind_bytes(info->rm, fields->width);
    } else if (info->map == 1 && !w && (inverted & 3) == 3) {
        at = put(put(at, 0xc5), (inverted & 4) << 5 | shared | length << 2);
    } else {
        at = put(put(put(at, 0xc4), inverted << 5 | info->map), shared | length << 2);
    }
    at = put_operands(put(at, info->byte), reg, rm, unit);
    if (info->flags & FOURTH_REGISTER)
        return put(at, fields->immediate << 4);
    return info->flags & IMMEDIATE ? put(at, fields->immediate) : at;
}

static uint8_t *put_wide(uint8_t *at, int byte, int reg, Operand rm) {
    return put_operands(put(put(at, 0x48 | extension_bits(reg, rm)), byte), reg, rm, 1);
}

uint8_t *x86_encode_scalar(uint8_t *at, Scalar scalar, General reg, Operand rm) {
    return put_wide(at, (int)scalar, (int)reg, rm);
}

uint8_t *x86_encode_immediate(uint8_t *at, ScalarImmediate scalar, General rm, int32_t immediate) {
    enum { ARITHMETIC = 0x81, SHORT_ARITHMETIC = 0x83, SHIFT = 0xc1 };
    int byte = (int)scalar & 0xff;
    if (byte == ARITHMETIC && fits_a_byte(immediate))
        byte = SHORT_ARITHMETIC;
    at = put_wide(at, byte, (int)scalar >> 8, x86_register((int)rm));
    return byte == SHORT_ARITHMETIC || byte == SHIFT ? put(at, immediate) : put_32(at, immediate);
}

uint8_t *x86_encode_constant(uint8_t *at, General reg, uint64_t bits) {
    if (bits + bit(31) <= UINT32_MAX)
        return x86_encode_immediate(at, IMMEDIATE_MOV, reg, (int32_t)bits);
    at = put(put(at, 0x48 | (int)reg >> 3), 0xb8 | ((int)reg & 7));
    return put_bytes(at, &bits, sizeof bits);
}

uint8_t *x86_encode_stack(uint8_t *at, General reg, bool push) {
    return put(reg >= R8 ? put(at, 0x41) : at, (push ? 0x50 : 0x58) | ((int)reg & 7));
}

uint8_t *x86_encode_prefetch(uint8_t *at, Operand memory) {
    if (extension_bits(0, memory))
        at = put(at, 0x40 | extension_bits(0, memory));
    return put_operands(put(put(at, 0x0f), 0x18), 1, memory, 1);
}

uint8_t *x86_encode_jump(uint8_t *at, Jump jump) {
    return put_32(put(jump == JUMP_ALWAYS ? at : put(at, 0x0f), (int)jump), 0);
}

uint8_t *x86_encode_code_address(uint8_t *at, General reg) {
    at = put(put(at, 0x48 | ((int)reg >> 3) << 2), SCALAR_LEA);
    return put_32(put(at, ((int)reg & 7) << 3 | RBP), 0);
}

void x86_patch(uint8_t *end, int64_t distance) {
    put_32(end - sizeof(int32_t), (int32_t)distance);
}

uint8_t *x86_encode_padding(uint8_t *at, int bytes) {
    static const char nops[][9] = {"\x90",
                                   "\x66\x90",
                                   "\x0f\x1f\x00",
                                   "\x0f\x1f\x40\x00",
                                   "\x0f\x1f\x44\x00\x00",
                                   "\x66\x0f\x1f\x44\x00\x00",
                                   "\x0f\x1f\x80\x00\x00\x00\x00",
                                   "\x0f\x1f\x84\x00\x00\x00\x00\x00"};
    for (; bytes > 0; bytes -= COUNT_OF(nops)) {
        int size = MIN(bytes, COUNT_OF(nops));
        at = put_bytes(at, nops[size - 1], (size_t)size);
    }
    return at;
}

uint8_t *x86_encode_entry(uint8_t *at) {
    return put_bytes(at, "\xf3\x0f\x1e\xfa", 4);
}

uint8_t *x86_encode_exit(uint8_t *at) {
    return put_bytes(at, "\xc5\xf8\x77\xc3", 4);
}
