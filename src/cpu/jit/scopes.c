/* A scope is a region or a whole block. Inside it any value may move, and its end puts the
 * registers back as the code after it expects, so a region that is skipped costs nothing. */
#include "cpu/jit/allocate.h"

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
                allocator_spill(jit, value);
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
            allocator_release(allocator, source);
    }
    for (int physical = 0; physical < PHYSICAL_COUNT; physical++) {
        if (!scope->after[physical])
            continue;
        hold(allocator, physical, scope->after[physical]);
        if (has_bit(scope->homeless, physical))
            allocator_free_slot(allocator->jit, &allocator->virtuals[scope->after[physical]]);
    }
}

void scope_branch(Allocator *allocator, const Instruction *instruction) {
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

void scope_join(Allocator *allocator) {
    Jit *jit = allocator->jit;
    close_scope(allocator);
    if (allocator->scope->out_of_line) {
        jit->target.jump(jit, ALWAYS, allocator->scope->resume);
        jit->stream = STREAM_HOT;
    }
    jit_place(jit, allocator->scope->resume);
    allocator->scope--;
}

void scope_open_value(Virtual *opened, Virtual *source) {
    opened->pin = source->physical;
    if (source->physical == NOWHERE) {
        opened->home = HOME_FRAME;
        opened->offset = source->offset;
        source->lasting = true; /* so that its end does not free the slot */
    }
}

void scope_assign(Allocator *allocator, Reg to, Reg from) {
    const Virtual *value = &allocator->virtuals[to];
    Scope *scope = allocator->scope;
    if (value->pin == NOWHERE) {
        allocator->jit->target.save(allocator->jit, value, allocator_fetch(allocator, from));
        return;
    }
    scope->after[value->pin] = to;
    scope->sources[value->pin] = from;
    allocator->virtuals[from].last_use = MAX(allocator->virtuals[from].last_use, scope->end);
}

/* A pinned value is in its register between blocks, from the section that sets it to the fold. */
void scope_enter_block(Allocator *allocator) {
    IrSection section = allocator->block->section;
    IrSection last_kept = section == IR_FOLD ? IR_PER_CALL : MIN(section, IR_PER_ROW);
    allocator->scope = allocator->scopes;
    allocator->scope->end = allocator->block->count + 1;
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

void scope_leave_block(Allocator *allocator) {
    close_scope(allocator);
    while (allocator->busy)
        allocator_release(allocator, allocator->held[lowest(allocator->busy)]);
}
