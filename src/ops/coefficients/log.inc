/* Generated from tools/sollya/log.sollya by generate.sh. */

/* Where the mantissas and the tables start. */
static const Numbers log_lowest_mantissa = {
    .f32 = {1, (const double[]){0x1.7p-1}},
    .f64 = {1, (const double[]){0x1.68p-1}},
};

/* c, near 1 / m. */
static const Tables log_inverses = {
    .f32 = {IR_F32, 8,
            (const float[]){0x1.5p0, 0x1.4p0, 0x1.2p0, 0x1.1p0, 0x1p0, 0x1.cp-1, 0x1.ap-1,
                            0x1.7p-1}},
    .f64 = {IR_F64, 16,
            (const double[]){0x1.6p0, 0x1.58p0, 0x1.48p0, 0x1.38p0, 0x1.3p0, 0x1.28p0, 0x1.18p0,
                             0x1.1p0, 0x1.08p0, 0x1p0, 0x1.ep-1, 0x1.c8p-1, 0x1.bp-1, 0x1.98p-1,
                             0x1.88p-1, 0x1.7p-1}},
};

/* The high part of -log(c). */
static const Tables log_highs = {
    .f32 = {IR_F32, 8,
            (const float[]){-0x1.1678p-2, -0x1.c9p-3, -0x1.e28p-4, -0x1.f0cp-5, 0, 0x1.1178p-3,
                            0x1.a938p-3, 0x1.5228p-2}},
    .f64 = {IR_F64, 16,
            (const double[]){-0x1.4618bc21c6p-2, -0x1.2e8e2bae12p-2, -0x1.fb9186d5e4p-3,
                             -0x1.9525a9cf46p-3, -0x1.5ff3070a7ap-3, -0x1.29552f82p-3,
                             -0x1.6f0d28ae58p-4, -0x1.f0a30c0118p-5, -0x1.f829b0e79p-6, 0,
                             0x1.08598b59ep-4, 0x1.da72763844p-4, 0x1.5bf406b542p-3,
                             0x1.d1037f2654p-3, 0x1.1178e8227ep-2, 0x1.522ae0738ap-2}},
};

/* The low part of -log(c). */
static const Tables log_lows = {
    .f32 = {IR_F32, 8,
            (const float[]){0x1.1aa2a2p-17, 0x1.070cacp-20, 0x1.f123aap-17, 0x1.cf3feep-17, 0,
                            0x1.d044fcp-20, 0x1.b4f22cp-17, 0x1.7039c6p-17}},
    .f64 = {IR_F64, 16,
            (const double[]){0x1.3d82f484c84ccp-46, 0x1.67b1e99b72bd8p-45, 0x1.d572aab993c87p-47,
                             0x1.297137d9f158fp-44, 0x1.8586f183bebf2p-44, 0x1.5b967f4471dfcp-44,
                             0x1.4b4641b664613p-44, 0x1.d599e83368e91p-45, 0x1.99ff660e07d87p-43, 0,
                             0x1.d034451fecdfbp-43, 0x1.a89401fa71733p-46, 0x1.db1fb8292ecfdp-43,
                             0x1.e7b5818a49092p-43, 0x1.1ef78ce2d07f2p-44, 0x1.ebe708164c759p-45}},
};

/* log(2), with a short high part. */
static const Numbers ln_2 = {
    .f32 = {2, (const double[]){0x1.62e4p-1, 0x1.7f7d1cp-20}},
    .f64 = {2, (const double[]){0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45}},
};

/* log(2). */
static const Numbers rounded_ln_2 = {
    .f32 = {1, (const double[]){0x1.62e43p-1}},
    .f64 = {1, (const double[]){0x1.62e42fefa39efp-1}},
};

/* log10(2), with a short high part. */
static const Numbers log10_2 = {
    .f32 = {2, (const double[]){0x1.344p-2, 0x1.3509f8p-18}},
};

/* 1 / log(2). */
static const Numbers log2_e = {
    .f64 = {2, (const double[]){0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56}},
};

/* 1 / log(10). */
static const Numbers log10_e = {
    .f64 = {2, (const double[]){0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57}},
};

/* log(1 + r) = r + r^2 P(r), for all mantissas in float32 and after the table in float64. With 24
 * bits, the relative error is 2^-24.9. With 53 bits, the relative error is 2^-61.1. */
static const Numbers log_series = {
    .f32 = {8, (const double[]){-0x1.000004p-1, 0x1.5556f6p-2, -0x1.fffb98p-3, 0x1.98c67ep-3,
                                -0x1.54d94ap-3, 0x1.33b52cp-3, -0x1.19956ep-3, 0x1.3983aep-4}},
    .f64 = {9,
            (const double[]){-0x1p-1, 0x1.55555555554cp-2, -0x1.fffffffffdef4p-3,
                             0x1.9999999c21119p-3, -0x1.5555558383512p-3, 0x1.24922d5a416bp-3,
                             -0x1.fffd90cbe4b72p-4, 0x1.c81046465e538p-4, -0x1.9ef5fac187ab4p-4}},
};

/* log2(1 + r) = r P(r), for all mantissas. With 24 bits, the relative error is 2^-24.9. */
static const Numbers log2_series = {
    .f32 = {9, (const double[]){0x1.715476p0, -0x1.71548p-1, 0x1.ec736ep-2, -0x1.714fbcp-2,
                                0x1.26d2fp-2, -0x1.ebe58ap-3, 0x1.bcc1a6p-3, -0x1.95bd3ep-3,
                                0x1.bfaad8p-4}},
};

/* log10(1 + r) = r P(r), for all mantissas. With 24 bits, the relative error is 2^-24.3. */
static const Numbers log10_series = {
    .f32 = {9, (const double[]){0x1.bcb7bp-2, -0x1.bcb7b8p-3, 0x1.287ccep-3, -0x1.bcb5e2p-4,
                                0x1.62e58cp-4, -0x1.27c1cap-4, 0x1.0c3718p-4, -0x1.ee680cp-5,
                                0x1.13143ap-5}},
};

/* log(1 + r) = r - r^2 / 2 + r^3 P(r), after the table. With 24 bits, the relative error is
 * 2^-35.3. With 53 bits, the relative error is 2^-67.1. */
static const Numbers log_cubic_series = {
    .f32 = {5, (const double[]){0x1.555556p-2, -0x1.ffff44p-3, 0x1.9993dap-3, -0x1.571c3cp-3,
                                0x1.2a0f52p-3}},
    .f64 = {9, (const double[]){0x1.5555555555556p-2, -0x1.ffffffffffe7p-3, 0x1.9999999994b81p-3,
                                -0x1.555555583880cp-3, 0x1.2492496d3e6e5p-3, -0x1.ffffc6a3bc6d9p-4,
                                0x1.c719506d78befp-4, -0x1.9a8479d41db0cp-4, 0x1.7a65459fec792p-4}},
};
