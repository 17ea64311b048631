/* The bytes of x86-64 instructions. Each function writes at `at` and returns the new end. */
#ifndef LW_CPU_JIT_X86_ENCODE_H
#define LW_CPU_JIT_X86_ENCODE_H

#include "cpu/jit/machine.h"

typedef enum General {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15
} General;

/* A register, or memory at base + index * scale + displacement. */
typedef struct Operand {
    bool is_memory;
    uint8_t base;
    uint8_t index;
    uint8_t scale; /* 0 with no index */
    int32_t displacement;
} Operand;

static inline Operand x86_register(int number) {
    return (Operand){.base = (uint8_t)number};
}
static inline Operand x86_memory(General base, int32_t displacement) {
    return (Operand){.is_memory = true, .base = (uint8_t)base, .displacement = displacement};
}
static inline Operand x86_indexed(General base, int index, int scale, int32_t displacement) {
    return (Operand){true, (uint8_t)base, (uint8_t)index, (uint8_t)scale, displacement};
}

/* ---- Vector and mask instructions ---- */

typedef enum Opcode {
    X86_BEFORE_FIRST = MACHINE_FIRST_OPCODE - 1,
#define OPCODE(NAME, ...) X86_##NAME,
#include "cpu/jit/x86/opcodes.inc"
    X86_OPCODE_END
} Opcode;

/* V is a vector of the instruction's width, and Xn is n bytes of memory or an XMM register. */
typedef enum OperandKind {
    OPERAND_V,
    OPERAND_HALF,
    OPERAND_QUARTER,
    OPERAND_EIGHTH,
    OPERAND_X1,
    OPERAND_X2,
    OPERAND_X4,
    OPERAND_X8,
    OPERAND_X16,
    OPERAND_K,
    OPERAND_GENERAL,
    OPERAND_GENERAL32,
    OPERAND_NONE
} OperandKind;

enum { VEX = 1, EVEX = 2, BOTH = VEX | EVEX };
enum { W0 = 0, WE = EVEX, W1 = BOTH }; /* the encodings in which the W bit is set */

enum {
    IMMEDIATE = 1,
    FOURTH_REGISTER = 2, /* in the immediate's place */
    BROADCASTS = 4,
    COMMUTES = 8,
    REVERSED = 16, /* `reg` is a source */
    REGISTER_ONLY = 32,
    MEMORY_ONLY = 64,
    STORES = REVERSED | MEMORY_ONLY,
    GATHERS = 128,
    NOT_16 = 256,
    NOT_32 = 512,
    NOT_64 = 1024,
    ONLY_16 = NOT_32 | NOT_64,
    ONLY_32 = NOT_16 | NOT_64,
    ONLY_64 = NOT_16 | NOT_32,
    DIGIT = 2048 /* times the part of the opcode that goes in `reg` */
};

typedef struct OpcodeInfo {
    uint8_t encodings, prefix, map, byte, w, element;
    uint8_t reg, vvvv, rm;
    uint16_t flags;
} OpcodeInfo;

extern const OpcodeInfo x86_opcodes[X86_OPCODE_END];

static inline int x86_kind_bytes(OperandKind kind, int width) {
    return kind <= OPERAND_EIGHTH ? width >> kind
           : kind <= OPERAND_X16  ? 1 << (kind - OPERAND_X1)
                                  : 8;
}

typedef struct Fields {
    int width;
    int reg, vvvv;
    Operand rm;
    int immediate;
    int mask; /* 0 for none */
    bool zeroing, broadcast;
} Fields;

/* Uses VEX where it can say the same, since that is shorter. */
uint8_t *x86_encode(uint8_t *at, Opcode opcode, const Fields *fields);

/* ---- Scalar instructions, all on 64 bits ---- */

/* reg = reg op rm, but for those that end in _TO, which write rm. */
typedef enum Scalar {
    SCALAR_ADD_TO = 0x01,
    SCALAR_ADD = 0x03,
    SCALAR_SUB = 0x2b,
    SCALAR_XOR = 0x33,
    SCALAR_MOV_TO = 0x89,
    SCALAR_MOV = 0x8b,
    SCALAR_LEA = 0x8d
} Scalar;

/* The opcode byte, and above it the digit that goes in `reg`. */
typedef enum ScalarImmediate {
    IMMEDIATE_ADD = 0x081,
    IMMEDIATE_AND = 0x481,
    IMMEDIATE_SUB = 0x581,
    IMMEDIATE_CMP = 0x781,
    IMMEDIATE_SHL = 0x4c1,
    IMMEDIATE_SHR = 0x5c1,
    IMMEDIATE_MOV = 0x0c7,
    IMMEDIATE_TEST = 0x0f7
} ScalarImmediate;

typedef enum Jump {
    JUMP_IF_ZERO = 0x84,
    JUMP_IF_NOT_ZERO = 0x85,
    JUMP_IF_LESS = 0x8c,
    JUMP_IF_NOT_LESS = 0x8d,
    JUMP_ALWAYS = 0xe9
} Jump;

uint8_t *x86_encode_scalar(uint8_t *at, Scalar scalar, General reg, Operand rm);
uint8_t *x86_encode_immediate(uint8_t *at, ScalarImmediate scalar, General rm, int32_t immediate);
uint8_t *x86_encode_constant(uint8_t *at, General reg, uint64_t bits);
uint8_t *x86_encode_stack(uint8_t *at, General reg, bool push);
uint8_t *x86_encode_prefetch(uint8_t *at, Operand memory);
/* These two end in a distance of zero, for x86_patch. */
uint8_t *x86_encode_jump(uint8_t *at, Jump jump);
uint8_t *x86_encode_code_address(uint8_t *at, General reg);
void x86_patch(uint8_t *end, int64_t distance);
uint8_t *x86_encode_padding(uint8_t *at, int bytes);
/* endbr64, and vzeroupper with ret. */
uint8_t *x86_encode_entry(uint8_t *at);
uint8_t *x86_encode_exit(uint8_t *at);

#endif
