#include "expr/literal.h"

#include <math.h>
#include <string.h>

#include "ops/ops.h"

static Literal weak(lw_type type, const void *element) {
    Literal literal = {.type = type, .flags = LW_WEAK};
    memcpy(literal.bytes, element, (size_t)type_size(type));
    return literal;
}

Literal literal_bool(bool value) {
    return weak(LW_BOOL, &(uint8_t){value});
}

Literal literal_float(double value) {
    return weak(LW_FLOAT64, &value);
}

Literal literal_imaginary(double value) {
    return weak(LW_COMPLEX128, (double[]){0, value});
}

Literal literal_integer(WideInteger value) {
    if (value >= INT64_MIN && value <= UINT64_MAX)
        return weak(value > INT64_MAX ? LW_UINT64 : LW_INT64, &(uint64_t){(uint64_t)value});
    Literal big = literal_float((double)value);
    big.flags |= LW_BIG_INTEGER;
    return big;
}

WideInteger read_wide_integer(lw_type type, const void *element) {
    if (type == LW_FLOAT64) {
        double value;
        memcpy(&value, element, sizeof value);
        if (!(fabs(value) < (double)WIDE_LIMIT))
            return value < 0 ? -WIDE_LIMIT : WIDE_LIMIT;
        /* Integers just below int64 round up to its lowest value. */
        return (WideInteger)value - (value == -0x1p63);
    }
    WideInteger bits = ir_read_bits(lanes_port(type, IR_PER_CALL).type, element);
    return bits > type_highest(type) ? bits + 2 * (WideInteger)type_lowest(type) : bits;
}

bool op_can_overflow(lw_op op) {
    return op == LW_OP_ADD || op == LW_OP_SUBTRACT || op == LW_OP_MULTIPLY || op == LW_OP_POW ||
           op == LW_OP_BITWISE_LEFT_SHIFT || op == LW_OP_NEGATIVE || op == LW_OP_ABS ||
           op == LW_OP_SQUARE;
}

static bool multiply(WideInteger a, WideInteger b, WideInteger *product) {
    return !__builtin_mul_overflow(a, b, product) && *product > -WIDE_LIMIT &&
           *product < WIDE_LIMIT;
}

static bool power(WideInteger base, WideInteger exponent, WideInteger *result) {
    if (exponent < 0)
        return false;
    /* Only 0, 1 and -1 survive a larger exponent, and they need just its parity. */
    exponent = exponent > 128 ? 128 + exponent % 2 : exponent;
    for (*result = 1; exponent > 0; exponent--) {
        if (!multiply(*result, base, result))
            return false;
    }
    return true;
}

/* Rounds down as Python does, and gives 0 for a divisor of 0 as the operators do. */
static WideInteger floor_quotient(WideInteger a, WideInteger b) {
    return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* The operators whose results are no larger than their operands. */
static bool fold_bounded(lw_op op, WideInteger a, WideInteger b, WideInteger *result) {
    switch (op) {
    case LW_OP_FLOOR_DIVIDE:
        *result = floor_quotient(a, b);
        return true;
    case LW_OP_REMAINDER:
        *result = b == 0 ? 0 : a - b * floor_quotient(a, b);
        return true;
    case LW_OP_BITWISE_RIGHT_SHIFT:
        *result = floor_quotient(a, (WideInteger)1 << (b < 0 || b > 120 ? 120 : b));
        return true;
    case LW_OP_BITWISE_AND:
        *result = a & b;
        return true;
    case LW_OP_BITWISE_OR:
        *result = a | b;
        return true;
    case LW_OP_BITWISE_XOR:
        *result = a ^ b;
        return true;
    case LW_OP_BITWISE_INVERT:
    case LW_OP_POSITIVE:
        *result = op == LW_OP_POSITIVE ? a : ~a;
        return true;
    default:
        return false;
    }
}

bool fold_integers(lw_op op, WideInteger a, WideInteger b, WideInteger *result) {
    switch (op) {
    case LW_OP_ADD:
        return multiply(a + b, 1, result);
    case LW_OP_SUBTRACT:
        return multiply(a - b, 1, result);
    case LW_OP_MULTIPLY:
        return multiply(a, b, result);
    case LW_OP_POW:
        return power(a, b, result);
    case LW_OP_BITWISE_LEFT_SHIFT:
        return power(2, b, result) && multiply(a, *result, result);
    case LW_OP_NEGATIVE:
        return multiply(a, -1, result);
    case LW_OP_ABS:
        return multiply(a, a < 0 ? -1 : 1, result);
    case LW_OP_SQUARE:
        return multiply(a, a, result);
    default:
        return fold_bounded(op, a, b, result);
    }
}
