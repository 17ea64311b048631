/* The IR's builder, scheduler, checker and printer. */
#include <string.h>

#include "support/tensors.h"

#include "base/shared.h"
#include "ir/build.h"

typedef struct Fixture {
    IrBuilder *builder;
    IrValue lane, row, call; /* a float32 that is loaded in each section */
} Fixture;

typedef struct Case {
    IrValue (*build)(const Fixture *);
    const char *listing;
} Case;

static void build_and_check(Shared *scope, void *argument) {
    const Case *given = argument;
    IrBuilder *builder = ir_begin(&scope->arena);
    IrValue loads[3];
    for (int section = IR_PER_CALL; section <= IR_PER_LANE; section++)
        loads[section] =
            ir_load(builder, ir_port(builder, (IrPort){(IrSection)section, IR_F32, 1}), 0);
    IrValue result = given->build(&(Fixture){builder, loads[2], loads[1], loads[0]});
    ir_store(ir_port(builder, (IrPort){IR_PER_LANE, IR_F32, 1}), result, NULL);
    IrKernel *kernel = ir_finish(builder);
    ir_check(kernel, &scope->arena);
    Text text = {.arena = &scope->arena};
    ir_print(kernel, &text);
    if (strcmp(text.bytes, given->listing) != 0)
        raise_error(LW_ERROR_SYNTAX, "%s", text.bytes);
}

static lw_status check(IrValue (*build)(const Fixture *), const char *listing) {
    return run_scoped(NULL, build_and_check, &(Case){build, listing});
}

static IrValue redundant(const Fixture *given) {
    IrValue x = given->lane;
    IrValue four = ir_sqrt(ir_like(x, 16));
    ir_sub(x, given->call);
    IrValue sum = ir_add(x, given->row);
    return ir_div(ir_mul(sum, ir_add(given->row, x)), four);
}

static void values_are_numbered_folded_hoisted_and_dropped(void **state) {
    (void)state;
    assert_ok(check(redundant, "per call:\n"
                               "  v0: f32 = constant 0.25\n"
                               "per row:\n"
                               "  v1: f32 = load port1\n"
                               "per lane:\n"
                               "  v2: f32 = load port2\n"
                               "  v3: f32 = add v1 v2\n"
                               "  v4: f32 = mul v3 v3\n"
                               "  v5: f32 = mul v4 v0\n"
                               "  store port3 v5\n"));
}

static IrValue with_rare_root(const Fixture *given) {
    IrValue x = given->lane;
    IrValue shared = ir_floor(x);
    IrValue rare = ir_sqrt(shared);
    return ir_select_cold(ir_less(x, shared), rare, x);
}

static void only_rare_work_goes_into_a_cold_region(void **state) {
    (void)state;
    assert_ok(check(with_rare_root, "per lane:\n"
                                    "  v0: f32 = load port2\n"
                                    "  v1: f32 = floor v0\n"
                                    "  v2: m32 = less v0 v1\n"
                                    "  cold_begin v2\n"
                                    "    v4: f32 = sqrt v1\n"
                                    "    v5: f32 = select_cold v2 v4 v0\n"
                                    "  cold_end\n"
                                    "  store port3 v5\n"));
}

static IrValue mixed_types(const Fixture *given) {
    return ir_add(given->lane, ir_as_integer(given->lane));
}

static IrValue lane_value_after_the_loop(const Fixture *given) {
    return ir_add(ir_carried(ir_carry(ir_like(given->lane, 0), 16)), given->lane);
}

static IrValue carry_from_memory(const Fixture *given) {
    return ir_carry(given->row, 16);
}

static void the_checker_names_what_is_wrong(void **state) {
    (void)state;
    assert_refused(check(mixed_types, ""), LW_ERROR_ARGUMENT, "(add) has the wrong types");
    assert_refused(check(lane_value_after_the_loop, ""), LW_ERROR_ARGUMENT, "after the loop");
    assert_refused(check(carry_from_memory, ""), LW_ERROR_ARGUMENT, "does not start at a constant");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_numbered_folded_hoisted_and_dropped),
        cmocka_unit_test(only_rare_work_goes_into_a_cold_region),
        cmocka_unit_test(the_checker_names_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
