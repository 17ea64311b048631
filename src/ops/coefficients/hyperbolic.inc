/* Generated from tools/sollya/hyperbolic.sollya by generate.sh. */

/* log(2) / 2. */
static const Numbers half_ln_2 = {
    .f32 = {2, (const double[]){0x1.62e43p-2, -0x1.05c61p-30}},
    .f64 = {2, (const double[]){0x1.62e42fefa39efp-2, 0x1.abc9e3b39803fp-57}},
};

/* 2 / log(2). */
static const Numbers half_ln_2_inverse = {
    .f32 = {1, (const double[]){0x1.715476p1}},
    .f64 = {1, (const double[]){0x1.71547652b82fep1}},
};

/* sinh(a) = a + a^3 P(a^2), for a <= 1. With 24 bits, the relative error is 2^-25.3. With 53 bits,
 * the relative error is 2^-61.5. */
static const Numbers sinh_series = {
    .f32 = {3, (const double[]){0x1.555598p-3, 0x1.10f768p-7, 0x1.ab3fdp-13}},
    .f64 = {7, (const double[]){0x1.5555555555556p-3, 0x1.111111111104p-7, 0x1.a01a01a0318d8p-13,
                                0x1.71de3a40565e2p-19, 0x1.ae646b4d5f194p-26, 0x1.6118df7177367p-33,
                                0x1.b52ebddfb4fbp-41}},
};

/* tanh(r) = r + r^3 P(r^2), for |r| <= log(2) / 4. With 24 bits, the absolute error is 2^-27.2.
 * With 53 bits, the relative error is 2^-57.7. */
static const Numbers tanh_series = {
    .f32 = {2, (const double[]){-0x1.554ee4p-2, 0x1.0c321ap-3}},
    .f64 = {6, (const double[]){-0x1.55555555554bdp-2, 0x1.11111110e0d02p-3, -0x1.ba1ba117414c7p-5,
                                0x1.664eca1647c8bp-6, -0x1.223c829749271p-7, 0x1.c3866169bb714p-9}},
};
