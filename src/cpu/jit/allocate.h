/* What allocate.c and scopes.c share. */
#ifndef LW_CPU_JIT_ALLOCATE_H
#define LW_CPU_JIT_ALLOCATE_H

#include "cpu/jit/jit.h"

typedef struct Scope {
    int end;
    Reg after[PHYSICAL_COUNT];   /* what each register must hold at the end */
    Reg sources[PHYSICAL_COUNT]; /* and the value that this is until then */
    uint64_t homeless;           /* the registers whose values were nowhere in memory */
    Label resume;
    bool out_of_line;
} Scope;

typedef struct Allocator {
    Jit *jit;
    Virtual *virtuals;
    const Block *block;
    int place;
    Reg held[PHYSICAL_COUNT];
    uint64_t busy, pins;
    uint64_t locked; /* the current instruction's registers */
    Scope scopes[IR_MAX_COLD_DEPTH + 1];
    Scope *scope;
} Allocator;

static inline int lowest(uint64_t set) {
    return __builtin_ctzll(set);
}

static inline void hold(Allocator *allocator, int physical, Reg value) {
    allocator->held[physical] = value;
    allocator->busy |= bit(physical);
    allocator->virtuals[value].physical = (int16_t)physical;
}

static inline void vacate(Allocator *allocator, int physical) {
    allocator->virtuals[allocator->held[physical]].physical = NOWHERE;
    allocator->held[physical] = 0;
    allocator->busy &= ~bit(physical);
}

/* Copies a value from its register to a new slot of the frame. */
void allocator_spill(Jit *jit, Virtual *value);
/* Forgets a value's slot, unless that is its lasting home. */
void allocator_free_slot(Jit *jit, Virtual *value);
void allocator_release(Allocator *allocator, Reg dead);
/* The value's register, after loading it if need be. */
int allocator_fetch(Allocator *allocator, Reg reg);

void scope_enter_block(Allocator *allocator);
void scope_leave_block(Allocator *allocator);
/* The opened value takes over the place where its source is now. */
void scope_open_value(Virtual *opened, Virtual *source);
void scope_branch(Allocator *allocator, const Instruction *instruction);
void scope_assign(Allocator *allocator, Reg to, Reg from);
void scope_join(Allocator *allocator);

#endif
