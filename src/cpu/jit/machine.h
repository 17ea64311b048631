/* Machine instructions over virtual registers: what a target selects and the allocator reads. */
#ifndef LW_CPU_JIT_MACHINE_H
#define LW_CPU_JIT_MACHINE_H

#include "ir/ir.h"

/* A virtual register. 0 is none. */
typedef int32_t Reg;

/* Physical registers of both banks are numbered together. */
enum { PHYSICAL_COUNT = 40, NOWHERE = -1, MIN_VECTOR_BYTES = 16, MAX_VECTOR_BYTES = 64 };

static inline int log2_of(int power_of_two) {
    return __builtin_ctz((unsigned)power_of_two);
}

typedef enum Bank { BANK_VECTOR, BANK_MASK, BANK_COUNT } Bank;

/* Where a value can be read from memory. Loads and constants are values with a home and no
 * instruction, so they reach a register only if and when the allocator wants them there. */
typedef enum Home {
    HOME_NONE,
    HOME_FRAME,
    HOME_FRAME_AT_LANE, /* further on by `lane_size` bytes for each lane that is done */
    HOME_PORT,
    HOME_CONSTANT
} Home;

typedef struct Virtual {
    uint8_t bank, bytes, home;
    uint8_t section; /* where a lasting value is set */
    bool lasting;    /* outlives its block, in `pin` or else at its home */
    bool once;       /* has one user, which may absorb its instruction */
    int16_t physical, pin;
    union {
        int32_t port, lane_size;
    };
    int32_t offset; /* in the frame or the port's step; for a constant, which one it is */
    /* Places in a block count from 1, and 0 is none. */
    union {
        int32_t definition; /* until the block is allocated */
        int32_t next_use;
    };
    int32_t last_use;
    union {
        int32_t hot_uses; /* if lasting */
        Reg hint;         /* if not: the value that it is on its way to become */
    };
} Virtual;

typedef struct Constant {
    const void *lanes; /* a whole vector, or NULL for `pattern` repeated */
    uint64_t pattern;
    int32_t pattern_at, vector_at; /* in the pool, or NOWHERE */
} Constant;

/* The instructions that the allocator carries out itself. A target's opcodes follow them. */
enum {
    MACHINE_DEAD,
    MACHINE_COPY,   /* into a register, from wherever the source is */
    MACHINE_OPEN,   /* before a branch: the result is the source, unless the region assigns it */
    MACHINE_BRANCH, /* skips to the JOIN at `immediate` if the last test found no lane */
    MACHINE_ASSIGN, /* sets an opened or lasting value, as of the end of the region or block */
    MACHINE_JOIN,
    MACHINE_FIRST_OPCODE
};

/* The result overwrites source TIED, if there is one. Only source FLEXIBLE may be in memory. */
enum { TIED, FIRST, FLEXIBLE, MASK, SOURCE_COUNT };

enum {
    HAS_EFFECT = 1,
    TAKES_ADDRESS = 2, /* source FLEXIBLE stands for its home, and is never loaded */
    NEEDS_VECTOR = 4,  /* a spare register, apart from all the operands */
    NEEDS_MASK = 8,
    RARELY_TAKEN = 16, /* a branch whose region goes out of line */
    TARGET_FLAG = 32
};

typedef struct Instruction {
    uint16_t opcode;
    uint8_t width; /* in bytes */
    uint8_t flags;
    uint8_t memory_bytes; /* what it reads if source FLEXIBLE is in memory; 0 if it cannot be */
    int32_t immediate;
    Reg result;
    Reg sources[SOURCE_COUNT];
    int32_t next_uses[SOURCE_COUNT];
} Instruction;

/* The physical registers of an instruction. A source in memory is NOWHERE. */
typedef struct Assignment {
    int result, spare;
    int sources[SOURCE_COUNT];
} Assignment;

/* A section's code for one step. instructions[0] is unused. */
typedef struct Block {
    IrSection section;
    int step;
    bool partial;   /* fewer than `step` lanes may be left */
    bool streaming; /* stores bypass the cache */
    bool stops;     /* it ends with a test of whether the row is settled */
    Instruction *instructions;
    int count, capacity;
} Block;

#endif
