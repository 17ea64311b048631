/* Turns a builder's nodes into a kernel: liveness, sections and cold regions. */
#include "base/numbers.h"
#include "ir/build.h"

/* A section, or a cold region inside one. */
typedef struct Region {
    struct Region *parent;
    int depth;
    int first_select, last_select; /* the run of SELECT_COLDs that ends a cold region */
    struct Place *nodes;           /* what runs directly in it, in order */
} Region;

typedef struct Place {
    IrNode *node;
    Region *region; /* the innermost one that holds all the uses; NULL while there is none */
    Region *opens;  /* the cold region that runs here instead of the node */
    struct Place *next;
} Place;

typedef struct Scheduler {
    IrBuilder *builder;
    Place *places;
    Region sections[IR_SECTION_COUNT];
    IrKernel *kernel;
    int count;
} Scheduler;

static Region *common_region(Region *a, Region *b) {
    if (!a || !b)
        return a ? a : b;
    while (a != b) {
        if (a->depth >= b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a;
}

static void use(Scheduler *scheduler, IrValue value, IrValue user, Region *region) {
    if (value->section != user->section || ir_is_constant(value) || value->primitive == IR_CARRY)
        region = &scheduler->sections[value->section];
    Place *place = &scheduler->places[value->index];
    place->region = common_region(place->region, region);
}

static void prepend(Region *region, Place *place) {
    place->next = region->nodes;
    region->nodes = place;
}

static IrValue guard_of(IrValue select) {
    IrValue mask = select->arguments[0];
    return mask->primitive == IR_RESIZE_MASK ? mask->arguments[0] : mask;
}

/* The start of the run of cold selects that ends at `last`, share a guard, and are independent. */
static int start_of_run(const Scheduler *scheduler, int last) {
    IrNode **nodes = scheduler->builder->nodes;
    int first = last;
    int latest_argument = -1;
    for (;; first--) {
        for (int i = 0; i < 3; i++)
            latest_argument = MAX(latest_argument, nodes[first]->arguments[i]->index);
        IrValue before = nodes[first - 1];
        if (before->primitive != IR_SELECT_COLD || before->section != nodes[last]->section ||
            guard_of(before) != guard_of(nodes[last]) || before->index == latest_argument)
            return first;
    }
}

/* Returns the first select that the new region took. */
static int open_region(Scheduler *scheduler, int last) {
    int first = start_of_run(scheduler, last);
    Region *parent = NULL;
    for (int i = first; i <= last; i++)
        parent = common_region(parent, scheduler->places[i].region);
    Region *region = ARENA_NEW(scheduler->builder->arena, Region, 1);
    *region = (Region){parent, parent->depth + 1, first, last, NULL};
    for (int i = first; i <= last; i++) {
        IrValue select = scheduler->builder->nodes[i];
        if (!scheduler->places[i].region)
            continue;
        use(scheduler, guard_of(select), select, parent);
        use(scheduler, select->arguments[0], select, region);
        use(scheduler, select->arguments[1], select, region);
        use(scheduler, select->arguments[2], select, parent);
    }
    scheduler->places[last].opens = region;
    prepend(parent, &scheduler->places[last]);
    return first;
}

static bool is_effect(IrValue node) {
    return ir_primitives[node->primitive].flags & IR_EFFECT;
}

/* Users come after what they use, so going backwards finds every use of a node before the node. */
static void place_nodes(Scheduler *scheduler) {
    for (int index = scheduler->builder->count - 1; index >= 0; index--) {
        IrNode *node = scheduler->builder->nodes[index];
        Place *place = &scheduler->places[index];
        place->node = node;
        if (is_effect(node))
            place->region = &scheduler->sections[node->section];
        if (!place->region)
            continue;
        if (node->primitive == IR_SELECT_COLD) {
            if (place->region->depth < IR_MAX_COLD_DEPTH) {
                index = open_region(scheduler, index);
                continue;
            }
            node->primitive = IR_SELECT;
        }
        prepend(place->region, place);
        for (int i = 0; i < 3 && node->arguments[i]; i++)
            use(scheduler, node->arguments[i], node, place->region);
    }
}

static void emit(Scheduler *scheduler, IrNode *node) {
    node->index = scheduler->count;
    ARENA_PUSH(scheduler->builder->arena, scheduler->kernel->nodes, scheduler->count, node);
}

static void emit_bracket(Scheduler *scheduler, IrPrimitive primitive, IrValue select) {
    IrValue guard = guard_of(select);
    IrNode bracket = {.arguments = {primitive == IR_COLD_BEGIN ? guard : NULL},
                      .primitive = primitive,
                      .type = guard->type,
                      .section = select->section,
                      .fold_lanes = select->fold_lanes,
                      .builder = scheduler->builder};
    emit(scheduler, arena_copy(scheduler->builder->arena, &bracket, sizeof bracket));
}

static void emit_region(Scheduler *scheduler, const Region *region) {
    for (const Place *place = region->nodes; place; place = place->next) {
        const Region *cold = place->opens;
        if (cold) {
            emit_bracket(scheduler, IR_COLD_BEGIN, place->node);
            emit_region(scheduler, cold);
            for (int i = cold->first_select; i <= cold->last_select; i++) {
                if (scheduler->places[i].region)
                    emit(scheduler, scheduler->builder->nodes[i]);
            }
            emit_bracket(scheduler, IR_COLD_END, place->node);
        } else if (!is_effect(place->node)) {
            emit(scheduler, place->node);
        }
    }
    for (const Place *place = region->nodes; place; place = place->next) {
        if (is_effect(place->node))
            emit(scheduler, place->node);
    }
}

IrKernel *ir_finish(IrBuilder *builder) {
    IrKernel *kernel = ARENA_NEW(builder->arena, IrKernel, 1);
    Scheduler scheduler = {.builder = builder,
                           .places = ARENA_NEW(builder->arena, Place, builder->count),
                           .kernel = kernel};
    place_nodes(&scheduler);
    for (int section = 0; section < IR_SECTION_COUNT; section++) {
        emit_region(&scheduler, &scheduler.sections[section]);
        kernel->start[section + 1] = scheduler.count;
    }
    kernel->ports = builder->ports;
    kernel->port_count = builder->port_count;
    kernel->carry_lanes = builder->carry_lanes;
    return kernel;
}
