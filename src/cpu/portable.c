/* The portable back end: interprets a kernel over a tile of lanes at a time. */
#include <string.h>

#include "base/numbers.h"
#include "cpu/backend.h"

enum { TILE_LANES = 128 };

typedef struct Step {
    IrNode node;
    size_t offset;  /* of its lanes in the scratch memory */
    int region_end; /* for COLD_BEGIN, the index of its COLD_END */
} Step;

typedef struct Program {
    Step *steps;
    IrPort *ports;
    int start[IR_SECTION_COUNT + 1];
} Program;

typedef struct Cursor {
    const Program *program;
    const KernelArguments *arguments;
    int64_t row, lane;
    int tile;  /* the lanes that a value has room for */
    int count; /* the lanes of the row that this tile holds */
} Cursor;

static char *lanes_of(const Cursor *cursor, IrValue node) {
    return (char *)cursor->arguments->scratch + cursor->program->steps[node->index].offset;
}

static void copy_lanes(void *to, const void *from, IrType type, int count) {
    memcpy(to, from, (size_t)count * (size_t)ir_size(type));
}

/* Copies lane 0 to the others. */
static void spread(char *lanes, IrType type, int count) {
    for (int filled = 1; filled < count; filled *= 2)
        copy_lanes(lanes + (ptrdiff_t)filled * ir_size(type), lanes, type,
                   MIN(filled, count - filled));
}

static void copy_spaced(char *to, int to_step, const char *from, int from_step, IrType type,
                        int count) {
    ptrdiff_t size = ir_size(type);
    if (to_step == from_step) {
        copy_lanes(to, from, type, count);
        return;
    }
    for (int i = 0; i < count; i++)
        copy_lanes(to + size * i * to_step, from + size * i * from_step, type, 1);
}

static uintptr_t row_address(const Cursor *cursor, IrValue node) {
    const PortArgument *port = &cursor->arguments->ports[node->port];
    return (uintptr_t)port->base + (uintptr_t)(cursor->row * port->row_stride);
}

static void transfer(const Cursor *cursor, IrValue node, int count) {
    const PortArgument *argument = &cursor->arguments->ports[node->port];
    const IrPort *port = &cursor->program->ports[node->port];
    ptrdiff_t size = ir_size(port->type);
    char *memory = argument->base + cursor->row * argument->row_stride;
    if (port->section == IR_PER_LANE)
        memory += cursor->lane * port->parts * size;
    if (node->primitive == IR_LOAD) {
        copy_spaced(lanes_of(cursor, node), 1, memory + node->part * size, port->parts, port->type,
                    count);
        return;
    }
    for (int part = 0; part < port->parts; part++)
        copy_spaced(memory + part * size, port->parts, lanes_of(cursor, node->arguments[part]), 1,
                    port->type, count);
}

static void run_node(const Cursor *cursor, IrValue node, int count) {
    char *result = lanes_of(cursor, node);
    const void *arguments[3] = {result, result, result};
    for (int i = 0; i < 3 && node->arguments[i]; i++)
        arguments[i] = lanes_of(cursor, node->arguments[i]);
    switch (node->primitive) {
    case IR_CONSTANT:
        ir_write_bits(node->type, node->immediate, result);
        break;
    case IR_LOAD:
    case IR_STORE:
        transfer(cursor, node, count);
        break;
    case IR_ADDRESS:
        ir_write_bits(node->type, row_address(cursor, node), result);
        break;
    case IR_LANE:
        for (int i = 0; i < count; i++)
            ir_write_bits(node->type, (uint64_t)(cursor->lane + i),
                          result + (ptrdiff_t)i * ir_size(node->type));
        break;
    case IR_CARRY:
        if (cursor->lane == 0)
            copy_lanes(result, arguments[0], node->type, cursor->tile);
        break;
    case IR_UPDATE: /* held here until commit_updates, so that updates do not see each other */
        copy_lanes(result, arguments[1], node->type, count);
        break;
    case IR_CARRIED:
        copy_lanes(result, arguments[0], node->type, count);
        break;
    case IR_UPPER_HALF:
        copy_lanes(result, (const char *)arguments[0] + (ptrdiff_t)count * ir_size(node->type),
                   node->type, count);
        break;
    case IR_STOP:
    case IR_COLD_BEGIN:
    case IR_COLD_END:
        break;
    default:
        ir_evaluate(node, result, arguments, count);
    }
}

static bool any_lane(const Cursor *cursor, IrValue mask, int count) {
    return memchr(lanes_of(cursor, mask), 0xff, (size_t)count * (size_t)ir_size(mask->type)) !=
           NULL;
}

/* How many lanes the node computes; outside the loop one, which is then spread. */
static int lane_count(const Cursor *cursor, IrValue node) {
    return node->section == IR_PER_LANE ? cursor->count
           : node->section == IR_FOLD   ? node->fold_lanes
                                        : 1;
}

/* Gives a skipped region's selects their usual values, and returns where it ends. */
static int skip_region(const Cursor *cursor, const Step *begin) {
    const Step *steps = cursor->program->steps;
    for (int i = begin->region_end - 1; steps[i].node.primitive == IR_SELECT_COLD; i--) {
        IrValue select = &steps[i].node;
        int count = select->section < IR_PER_LANE ? cursor->tile : lane_count(cursor, select);
        copy_lanes(lanes_of(cursor, select), lanes_of(cursor, select->arguments[2]), select->type,
                   count);
    }
    return begin->region_end;
}

static void run_section(const Cursor *cursor, IrSection section) {
    const Program *program = cursor->program;
    int end = program->start[section + 1];
    for (int index = program->start[section]; index < end; index++) {
        IrValue node = &program->steps[index].node;
        int count = lane_count(cursor, node);
        if (node->primitive == IR_COLD_BEGIN) {
            IrValue guard = node->arguments[0];
            if (!any_lane(cursor, guard, lane_count(cursor, guard)))
                index = skip_region(cursor, &program->steps[index]);
            continue;
        }
        run_node(cursor, node, count);
        if (section < IR_PER_LANE)
            spread(lanes_of(cursor, node), node->type, cursor->tile);
    }
}

static void commit_updates(const Cursor *cursor) {
    const Program *program = cursor->program;
    for (int index = program->start[IR_FOLD] - 1; index >= program->start[IR_PER_LANE]; index--) {
        IrValue node = &program->steps[index].node;
        if (node->primitive == IR_UPDATE)
            copy_lanes(lanes_of(cursor, node->arguments[0]), lanes_of(cursor, node), node->type,
                       cursor->count);
        else if (!(ir_primitives[node->primitive].flags & IR_EFFECT))
            return;
    }
}

static void interpret(const KernelArguments *arguments, const CpuKernel *kernel) {
    Cursor cursor = {.program = kernel->program, .arguments = arguments, .tile = kernel->step};
    run_section(&cursor, IR_PER_CALL);
    for (; cursor.row < arguments->rows; cursor.row++) {
        run_section(&cursor, IR_PER_ROW);
        for (cursor.lane = 0; cursor.lane < arguments->lanes; cursor.lane += cursor.tile) {
            cursor.count = (int)MIN(cursor.tile, arguments->lanes - cursor.lane);
            run_section(&cursor, IR_PER_LANE);
            commit_updates(&cursor);
        }
        run_section(&cursor, IR_FOLD);
    }
}

void portable_compile(const IrKernel *ir, Arena *scratch, Arena *keep, CpuKernel *kernel) {
    (void)scratch;
    /* With carries, a tile is exactly the accumulators. */
    int tile = ir->carry_lanes ? ir->carry_lanes : TILE_LANES;
    Program *program = ARENA_NEW(keep, Program, 1);
    program->steps = ARENA_NEW(keep, Step, ir_node_count(ir));
    program->ports = arena_copy(keep, ir->ports, (size_t)ir->port_count * sizeof *ir->ports);
    memcpy(program->start, ir->start, sizeof ir->start);

    size_t size = 0;
    int opened[IR_MAX_COLD_DEPTH] = {0};
    int depth = 0;
    for (int index = 0; index < ir_node_count(ir); index++) {
        Step *step = &program->steps[index];
        *step = (Step){.node = *ir->nodes[index], .offset = size};
        step->node.builder = NULL;
        size += (size_t)tile * (size_t)ir_size(step->node.type);
        for (int i = 0; i < 3 && step->node.arguments[i]; i++)
            step->node.arguments[i] = &program->steps[step->node.arguments[i]->index].node;
        if (step->node.primitive == IR_COLD_BEGIN)
            opened[depth++] = index;
        if (step->node.primitive == IR_COLD_END)
            program->steps[opened[--depth]].region_end = index;
    }
    *kernel = (CpuKernel){.run = interpret,
                          .scratch_size = size,
                          .isa = ISA_PORTABLE,
                          .step = tile,
                          .program = program};
}
