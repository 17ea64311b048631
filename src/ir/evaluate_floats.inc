/* The primitives whose arguments are of the type FLOAT, of BITS bits. */
#define MASK JOIN(int, BITS, _t)
#define LIBM(name) JOIN(name, SUFFIX, )

static void JOIN(floats, BITS, )(IrValue node, Operands lanes) {
    /* clang-format off */
    switch (node->primitive) {
    case IR_ADD: EACH(FLOAT, FLOAT, a + b);
    case IR_SUB: EACH(FLOAT, FLOAT, a - b);
    case IR_MUL: EACH(FLOAT, FLOAT, a * b);
    case IR_DIV: EACH(FLOAT, FLOAT, a / b);
    case IR_SQRT: EACH(FLOAT, FLOAT, LIBM(sqrt)(a));
    case IR_FMA:
    case IR_MAD: EACH(FLOAT, FLOAT, LIBM(fma)(a, b, c));
    case IR_MIN: EACH(FLOAT, FLOAT, a < b ? a : b);
    case IR_MAX: EACH(FLOAT, FLOAT, a > b ? a : b);
    case IR_ROUND: EACH(FLOAT, FLOAT, LIBM(rint)(a));
    case IR_FLOOR: EACH(FLOAT, FLOAT, LIBM(floor)(a));
    case IR_CEIL: EACH(FLOAT, FLOAT, LIBM(ceil)(a));
    case IR_TRUNC: EACH(FLOAT, FLOAT, LIBM(trunc)(a));
    case IR_EQUAL: EACH(MASK, FLOAT, -(a == b));
    case IR_NOT_EQUAL: EACH(MASK, FLOAT, -(a != b));
    case IR_LESS: EACH(MASK, FLOAT, -(a < b));
    case IR_LESS_EQUAL: EACH(MASK, FLOAT, -(a <= b));
    default: break;
    }
    /* clang-format on */
}

#undef MASK
#undef LIBM
#undef BITS
#undef FLOAT
#undef SUFFIX
