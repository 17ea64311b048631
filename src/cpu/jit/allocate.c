/* Register allocation in one pass over a block, which is encoded on the way. When registers run
 * out, the value whose next use is furthest leaves.
 *
 * A scope is a region or the whole block. Inside it anything may move, and its end puts the
 * registers back as the code after it expects, so a region that is skipped costs nothing. */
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

static int lowest(uint64_t set) {
    return __builtin_ctzll(set);
}

static void hold(Allocator *allocator, int physical, Reg value) {
    allocator->held[physical] = value;
    allocator->busy |= bit(physical);
    allocator->virtuals[value].physical = (int16_t)physical;
}

static void vacate(Allocator *allocator, int physical) {
    allocator->virtuals[allocator->held[physical]].physical = NOWHERE;
    allocator->held[physical] = 0;
    allocator->busy &= ~bit(physical);
}

static void spill(Jit *jit, Virtual *value) {
    if (jit->free_slot_count) {
        value->offset = jit->free_slots[--jit->free_slot_count];
    } else {
        value->offset = jit_frame_room(jit, jit->target.vector_bytes);
        ARENA_PUSH(jit->arena, jit->free_slots, jit->slot_count, 0);
    }
    value->home = HOME_FRAME;
    jit->target.save(jit, value, value->physical);
}

static void free_slot(Jit *jit, Virtual *value) {
    if (value->home == HOME_FRAME && (!value->lasting || value->pin != NOWHERE)) {
        jit->free_slots[jit->free_slot_count++] = value->offset;
        value->home = HOME_NONE;
    }
}

static void release(Allocator *allocator, Reg dead) {
    Virtual *value = &allocator->virtuals[dead];
    if (value->physical != NOWHERE)
        vacate(allocator, value->physical);
    free_slot(allocator->jit, value);
    value->next_use = value->last_use = 0;
}

/* How little a value needs its register. One that is in memory already leaves for free. With no
 * next use the distance wraps, to more than any other. */
static uint64_t remoteness(const Allocator *allocator, const Virtual *value) {
    uint64_t distance = (uint32_t)(value->next_use - allocator->place);
    return distance << 2 * (value->home != HOME_NONE);
}

static int most_remote(const Allocator *allocator, uint64_t candidates) {
    uint64_t best = 0;
    for (; candidates; candidates &= candidates - 1) {
        int physical = lowest(candidates);
        uint64_t own = remoteness(allocator, &allocator->virtuals[allocator->held[physical]]);
        best = MAX(best, own << 8 | (unsigned)(physical + 1));
    }
    return (int)(best & 0xff) - 1;
}

static uint64_t unlocked(const Allocator *allocator, Bank bank) {
    return allocator->jit->target.registers[bank] & ~allocator->locked;
}

/* Finds a register, empties it and locks it. */
static int take(Allocator *allocator, Bank bank, int preferred) {
    uint64_t empty = unlocked(allocator, bank) & ~allocator->busy;
    int physical = preferred;
    if (!empty) {
        physical = most_remote(allocator, unlocked(allocator, bank));
        Virtual *victim = &allocator->virtuals[allocator->held[physical]];
        if (victim->home == HOME_NONE)
            spill(allocator->jit, victim);
        vacate(allocator, physical);
    } else if (preferred == NOWHERE || !has_bit(empty, preferred)) {
        physical = lowest(empty);
    }
    allocator->locked |= bit(physical);
    return physical;
}

static int preference(const Allocator *allocator, Reg reg) {
    const Virtual *value = &allocator->virtuals[reg];
    return value->lasting ? value->pin : allocator->virtuals[value->hint].pin;
}

static int fetch(Allocator *allocator, Reg reg) {
    Virtual *value = &allocator->virtuals[reg];
    if (value->physical == NOWHERE) {
        hold(allocator, take(allocator, value->bank, preference(allocator, reg)), reg);
        allocator->jit->target.load(allocator->jit, value->physical, value);
    }
    return value->physical;
}

static bool in_register(const Allocator *allocator, Reg reg) {
    return allocator->virtuals[reg].physical != NOWHERE;
}

static bool dies_here(const Allocator *allocator, Reg reg) {
    return allocator->virtuals[reg].last_use == allocator->place;
}

static void retire_sources(Allocator *allocator, const Instruction *instruction) {
    for (int k = 0; k < SOURCE_COUNT; k++) {
        Reg source = instruction->sources[k];
        if (!source || !allocator->virtuals[source].last_use)
            continue;
        if (dies_here(allocator, source))
            release(allocator, source);
        else
            allocator->virtuals[source].next_use = instruction->next_uses[k];
    }
}

/* A register for `result` that starts with the source's value, and is its own if it dies here. */
static int overwritable(Allocator *allocator, Reg source, Reg result) {
    Jit *jit = allocator->jit;
    const Virtual *value = &allocator->virtuals[source];
    if (value->physical != NOWHERE && dies_here(allocator, source))
        return value->physical;
    int physical = take(allocator, value->bank, preference(allocator, result));
    if (value->physical == NOWHERE)
        jit->target.load(jit, physical, value);
    else
        jit->target.move(jit, physical, value->physical, MAX(value->bytes, MIN_VECTOR_BYTES));
    return physical;
}

/* ---- The target's instructions ---- */

static bool exchange(const Allocator *allocator, Instruction *instruction, int lower, int higher) {
    Instruction old = *instruction;
    if (!old.sources[lower] || !old.sources[higher] ||
        !allocator->jit->target.exchange(instruction, lower, higher))
        return false;
    instruction->sources[lower] = old.sources[higher];
    instruction->sources[higher] = old.sources[lower];
    instruction->next_uses[lower] = old.next_uses[higher];
    instruction->next_uses[higher] = old.next_uses[lower];
    return true;
}

/* Overwriting is free for a register that dies, and for a value that has to be loaded anyway. */
static int overwriting_cost(const Allocator *allocator, Reg source) {
    if (!in_register(allocator, source))
        return dies_here(allocator, source) ? 2 : 3;
    if (!dies_here(allocator, source))
        return 4;
    return allocator->virtuals[source].lasting ? 0 : 1;
}

static void arrange_sources(const Allocator *allocator, Instruction *instruction) {
    const Reg *sources = instruction->sources;
    for (int k = FIRST; sources[TIED] && k <= FLEXIBLE; k++) {
        if (sources[k] &&
            overwriting_cost(allocator, sources[k]) < overwriting_cost(allocator, sources[TIED]))
            exchange(allocator, instruction, TIED, k);
    }
    if (sources[FIRST] && !in_register(allocator, sources[FIRST]) &&
        (in_register(allocator, sources[FLEXIBLE]) ||
         (dies_here(allocator, sources[FIRST]) && !dies_here(allocator, sources[FLEXIBLE]))))
        exchange(allocator, instruction, FIRST, FLEXIBLE);
}

/* Loading pays if the value is needed again before the one that it would push out. */
static bool stays_in_memory(const Allocator *allocator, const Instruction *instruction) {
    Virtual value = allocator->virtuals[instruction->sources[FLEXIBLE]];
    if (instruction->flags & TAKES_ADDRESS)
        return true;
    if (value.physical != NOWHERE || !instruction->memory_bytes ||
        (value.home == HOME_PORT && value.bytes < instruction->memory_bytes))
        return false;
    value.next_use = instruction->next_uses[FLEXIBLE];
    if (!value.next_use)
        return true;
    uint64_t candidates = unlocked(allocator, value.bank);
    if (__builtin_popcountll(candidates & ~allocator->busy) > 1)
        return false;
    int physical = most_remote(allocator, candidates & allocator->busy & ~allocator->pins);
    const Virtual *victim =
        &allocator->virtuals[physical == NOWHERE ? 0 : allocator->held[physical]];
    return victim->home == HOME_NONE ||
           remoteness(allocator, victim) <= remoteness(allocator, &value);
}

static void allocate_instruction(Allocator *allocator, Instruction *instruction) {
    Assignment registers = {NOWHERE, NOWHERE, {NOWHERE, NOWHERE, NOWHERE, NOWHERE}};
    const Reg *sources = instruction->sources;
    arrange_sources(allocator, instruction);
    for (int k = FIRST; k < SOURCE_COUNT; k++) {
        if (sources[k] && (k != FLEXIBLE || !stays_in_memory(allocator, instruction)))
            registers.sources[k] = fetch(allocator, sources[k]);
    }
    if (instruction->flags & (NEEDS_VECTOR | NEEDS_MASK))
        registers.spare =
            take(allocator, instruction->flags & NEEDS_MASK ? BANK_MASK : BANK_VECTOR, NOWHERE);
    if (sources[TIED]) {
        registers.result = overwritable(allocator, sources[TIED], instruction->result);
    } else if (instruction->result) {
        /* The sources are released after encoding, which may yet read one from its slot. */
        int preferred = preference(allocator, instruction->result);
        Bank bank = allocator->virtuals[instruction->result].bank;
        uint64_t dying = 0;
        for (int k = FIRST; k < SOURCE_COUNT; k++) {
            if (registers.sources[k] != NOWHERE && dies_here(allocator, sources[k]))
                dying |= bit(registers.sources[k]) & allocator->jit->target.registers[bank];
        }
        if (preferred != NOWHERE && has_bit(dying, preferred))
            registers.result = preferred;
        else if (dying && (preferred == NOWHERE || has_bit(allocator->busy, preferred)))
            registers.result = lowest(dying);
        else
            registers.result = take(allocator, bank, preferred);
    }
    allocator->jit->target.encode(allocator->jit, instruction, &registers);
    retire_sources(allocator, instruction);
    if (instruction->result)
        hold(allocator, registers.result, instruction->result);
}

/* ---- Scopes ---- */

static void keep(Scope *scope, int physical, Reg reg, const Virtual *value) {
    scope->after[physical] = scope->sources[physical] = reg;
    scope->homeless |= value->home == HOME_NONE ? bit(physical) : 0;
}

/* Fills each register with its source, all at once. */
static void shuffle(Allocator *allocator, const Reg *sources) {
    Jit *jit = allocator->jit;
    int from[PHYSICAL_COUNT];
    uint64_t moves = 0;
    uint64_t wanted = 0;
    uint64_t loads = 0;
    for (int to = 0; to < PHYSICAL_COUNT; to++) {
        if (!sources[to])
            continue;
        from[to] = allocator->virtuals[sources[to]].physical;
        wanted |= bit(to);
        loads |= from[to] == NOWHERE ? bit(to) : 0;
        moves |= from[to] != NOWHERE && from[to] != to ? bit(to) : 0;
    }
    while (moves) {
        uint64_t read = 0;
        for (uint64_t rest = moves; rest; rest &= rest - 1)
            read |= bit(from[lowest(rest)]);
        int to = lowest(moves & ~read ? moves & ~read : moves);
        Virtual *value = &allocator->virtuals[sources[to]];
        int bytes = MAX(value->bytes, MIN_VECTOR_BYTES);
        uint64_t spare = jit->target.registers[value->bank] & ~wanted & ~read;
        if (!has_bit(read, to)) {
            jit->target.move(jit, to, from[to], bytes);
            moves &= ~bit(to);
        } else if (spare) { /* Only cycles are left. One value steps aside. */
            jit->target.move(jit, lowest(spare), from[to], bytes);
            from[to] = lowest(spare);
        } else {
            if (value->home == HOME_NONE)
                spill(jit, value);
            moves &= ~bit(to);
            loads |= bit(to);
        }
    }
    for (; loads; loads &= loads - 1)
        jit->target.load(jit, lowest(loads), &allocator->virtuals[sources[lowest(loads)]]);
}

static void close_scope(Allocator *allocator) {
    const Scope *scope = allocator->scope;
    shuffle(allocator, scope->sources);
    while (allocator->busy)
        vacate(allocator, lowest(allocator->busy));
    for (int physical = 0; physical < PHYSICAL_COUNT; physical++) {
        Reg source = scope->sources[physical];
        if (source && allocator->virtuals[source].last_use <= scope->end)
            release(allocator, source);
    }
    for (int physical = 0; physical < PHYSICAL_COUNT; physical++) {
        if (!scope->after[physical])
            continue;
        hold(allocator, physical, scope->after[physical]);
        if (has_bit(scope->homeless, physical))
            free_slot(allocator->jit, &allocator->virtuals[scope->after[physical]]);
    }
}

static void branch(Allocator *allocator, const Instruction *instruction) {
    Jit *jit = allocator->jit;
    Scope *scope = ++allocator->scope;
    *scope = (Scope){.end = instruction->immediate,
                     .resume = jit_label(jit),
                     .out_of_line = instruction->flags & RARELY_TAKEN && jit->stream == STREAM_HOT};
    for (uint64_t rest = allocator->busy; rest; rest &= rest - 1) {
        Reg reg = allocator->held[lowest(rest)];
        if (allocator->virtuals[reg].last_use > scope->end)
            keep(scope, lowest(rest), reg, &allocator->virtuals[reg]);
    }
    for (int place = scope->end; place > allocator->place; place--) {
        for (int k = 0; k < SOURCE_COUNT; k++)
            allocator->virtuals[allocator->block->instructions[place].sources[k]].next_use = place;
    }
    if (!scope->out_of_line) {
        jit->target.jump(jit, IF_NONE, scope->resume);
        return;
    }
    Label region = jit_label(jit);
    jit->target.jump(jit, IF_ANY, region);
    jit->stream = STREAM_COLD;
    jit_place(jit, region);
}

static void join(Allocator *allocator) {
    Jit *jit = allocator->jit;
    close_scope(allocator);
    if (allocator->scope->out_of_line) {
        jit->target.jump(jit, ALWAYS, allocator->scope->resume);
        jit->stream = STREAM_HOT;
    }
    jit_place(jit, allocator->scope->resume);
    allocator->scope--;
}

/* The opened value takes over the place where its source is now. */
static void open_value(Virtual *opened, Virtual *source) {
    opened->pin = source->physical;
    if (source->physical == NOWHERE) {
        opened->home = HOME_FRAME;
        opened->offset = source->offset;
        source->lasting = true;
    }
}

static void assign(Allocator *allocator, Reg to, Reg from) {
    const Virtual *value = &allocator->virtuals[to];
    Scope *scope = allocator->scope;
    if (value->pin == NOWHERE) {
        allocator->jit->target.save(allocator->jit, value, fetch(allocator, from));
        return;
    }
    scope->after[value->pin] = to;
    scope->sources[value->pin] = from;
    allocator->virtuals[from].last_use = MAX(allocator->virtuals[from].last_use, scope->end);
}

static void allocate_step(Allocator *allocator, Instruction *instruction) {
    Reg source = instruction->sources[FIRST];
    Reg result = instruction->result;
    allocator->locked = 0;
    for (int k = 0; k < SOURCE_COUNT; k++) {
        if (in_register(allocator, instruction->sources[k]))
            allocator->locked |= bit(allocator->virtuals[instruction->sources[k]].physical);
    }
    switch (instruction->opcode) {
    case MACHINE_DEAD:
        return;
    case MACHINE_COPY: {
        int physical = overwritable(allocator, source, result);
        retire_sources(allocator, instruction);
        hold(allocator, physical, result);
        return;
    }
    case MACHINE_OPEN:
        open_value(&allocator->virtuals[result], &allocator->virtuals[source]);
        break;
    case MACHINE_BRANCH:
        branch(allocator, instruction);
        break;
    case MACHINE_ASSIGN:
        assign(allocator, result, source);
        break;
    case MACHINE_JOIN:
        join(allocator);
        break;
    default:
        allocate_instruction(allocator, instruction);
        return;
    }
    retire_sources(allocator, instruction);
}

/* A pinned value is in its register between blocks, from the section that sets it to the fold. */
static void enter_block(Allocator *allocator) {
    IrSection section = allocator->block->section;
    IrSection last_kept = section == IR_FOLD ? IR_PER_CALL : MIN(section, IR_PER_ROW);
    for (int physical = 0; physical < PHYSICAL_COUNT; physical++) {
        Reg reg = allocator->jit->pinned[physical];
        if (!reg)
            continue;
        Virtual *value = &allocator->virtuals[reg];
        allocator->pins |= bit(physical);
        if (value->section <= last_kept) {
            keep(allocator->scope, physical, reg, value);
            value->next_use = value->last_use ? value->next_use : 0;
            value->last_use = INT32_MAX;
        }
        if (value->last_use && (value->section < section || section == IR_PER_LANE))
            hold(allocator, physical, reg);
    }
}

void jit_allocate(Jit *jit, Block *block) {
    jit->virtuals[0] = (Virtual){.physical = NOWHERE, .pin = NOWHERE};
    jit_find_uses(jit, block);
    Allocator allocator = {.jit = jit, .virtuals = jit->virtuals, .block = block};
    allocator.scope = allocator.scopes;
    allocator.scope->end = block->count + 1;
    enter_block(&allocator);
    for (allocator.place = 1; allocator.place <= block->count; allocator.place++)
        allocate_step(&allocator, &block->instructions[allocator.place]);
    close_scope(&allocator);
    while (allocator.busy)
        release(&allocator, allocator.held[lowest(allocator.busy)]);
}
