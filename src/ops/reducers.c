#include "ops/reducers.h"

#include <math.h>
#include <string.h>

bool reducer_has_index(Reducer reducer) {
    return reducer.op == LW_OP_ARGMAX || reducer.op == LW_OP_ARGMIN;
}

static bool seeks_largest(Reducer reducer) {
    return reducer.op == LW_OP_MAX || reducer.op == LW_OP_ARGMAX;
}

static lw_op merging_operator(Reducer reducer) {
    if (reducer.op == LW_OP_SUM || reducer.op == LW_OP_PROD)
        return reducer.op == LW_OP_SUM ? LW_OP_ADD : LW_OP_MULTIPLY;
    return seeks_largest(reducer) ? LW_OP_MAXIMUM : LW_OP_MINIMUM;
}

bool reducer_is_exact(Reducer reducer) {
    return reducer_has_index(reducer) || op_is_associative(merging_operator(reducer), reducer.type);
}

void reducer_identity(Reducer reducer, void *element) {
    bool is_arithmetic = reducer.op == LW_OP_SUM || reducer.op == LW_OP_PROD;
    int unit = reducer.op == LW_OP_PROD;
    if (type_kind(reducer.type) == KIND_INTEGER) {
        uint64_t extreme = seeks_largest(reducer) ? (uint64_t)type_lowest(reducer.type)
                                                  : type_highest(reducer.type);
        ir_write_bits(lanes_port(reducer.type, IR_PER_CALL).type,
                      is_arithmetic ? (uint64_t)unit : extreme, element);
        return;
    }
    double extreme = reducer.nan == LW_NAN_IGNORE ? NAN
                     : seeks_largest(reducer)     ? -INFINITY
                                                  : INFINITY;
    double wide[] = {is_arithmetic ? unit : extreme, is_arithmetic ? 0 : extreme};
    float narrow[] = {(float)wide[0], (float)wide[1]};
    memcpy(element, type_real(reducer.type) == LW_FLOAT32 ? (void *)narrow : (void *)wide,
           (size_t)type_size(reducer.type));
}

static Lanes lower(Reducer reducer, lw_op op, lw_type result, Lanes a, Lanes b) {
    OpSignature signature = {{reducer.type, reducer.type}, result};
    return op_lower(op, &signature, reducer.nan, (Lanes[]){a, b});
}

/* Whether b is strictly better than a. A NaN beats every number, or if ignored loses to all. */
static IrValue beats(Reducer reducer, Lanes b, Lanes a) {
    lw_op no_better = seeks_largest(reducer) ? LW_OP_LESS_EQUAL : LW_OP_GREATER_EQUAL;
    Lanes must_be_number = reducer.nan == LW_NAN_IGNORE ? b : a;
    IrValue is_number = lower(reducer, LW_OP_EQUAL, LW_BOOL, must_be_number, must_be_number).re;
    IrValue loses = lower(reducer, no_better, LW_BOOL, b, a).re;
    return type_kind(reducer.type) == KIND_INTEGER ? ir_not(loses) : ir_and_not(is_number, loses);
}

static ReducerState choose(IrValue mask, ReducerState a, ReducerState b) {
    return (ReducerState){
        .value.re = ir_select(mask, a.value.re, b.value.re),
        .value.im = a.value.im ? ir_select(mask, a.value.im, b.value.im) : NULL,
        .index = ir_select(mask, a.index, b.index),
    };
}

ReducerState reducer_merge(Reducer reducer, ReducerState a, ReducerState b) {
    if (!reducer_has_index(reducer))
        return (ReducerState){
            .value = lower(reducer, merging_operator(reducer), reducer.type, a.value, b.value)};
    IrValue wins_tie = ir_and_not(ir_less(b.index, a.index), beats(reducer, a.value, b.value));
    return choose(ir_or(beats(reducer, b.value, a.value), wins_tie), b, a);
}

ReducerState reducer_step(Reducer reducer, ReducerState state, ReducerState later) {
    if (!reducer_has_index(reducer))
        return reducer_merge(reducer, state, later);
    return choose(beats(reducer, later.value, state.value), later, state);
}
