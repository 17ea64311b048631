/* Generated from tools/sollya/log.sollya by generate.sh. */

/* sqrt(1/2). */
static const Numbers root_of_half = {
    .f32 = {1, (const double[]){0x1.6a09e6p-1}},
    .f64 = {1, (const double[]){0x1.6a09e667f3bcdp-1}},
};

/* The lowest mantissa of the tables. */
static const Numbers log_table_start = {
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
    .f64 = {2, (const double[]){0x1.34413509f7p-2, 0x1.3fde623e2566bp-43}},
};

/* 1 / log(2), and its relative error. */
static const Numbers log2_e = {
    .f64 = {2, (const double[]){0x1.71547652b82fep0, 0x1.0444d0e734faap-56}},
};

/* 1 / log(10), and its relative error. */
static const Numbers log10_e = {
    .f64 = {2, (const double[]){0x1.bcb7b1526e50ep-2, 0x1.d2837125211fbp-56}},
};

/* log(1 + r) = r + r^2 P(r), for all mantissas. With 24 bits, the relative error is 2^-24.9. */
static const Numbers log_series = {
    .f32 = {8, (const double[]){-0x1.fffffap-2, 0x1.5556f2p-2, -0x1.0004bp-2, 0x1.98d336p-3,
                                -0x1.535a3cp-3, 0x1.317e22p-3, -0x1.251406p-3, 0x1.660ee2p-4}},
};

/* 2 atanh(s) = 2 s + s^3 P(s^2), for (1 + s) / (1 - s) up to sqrt(2). With 53 bits, the relative
 * error is 2^-59.5. */
static const Numbers atanh_series = {
    .f64 = {7, (const double[]){0x1.5555555555592p-1, 0x1.999999997ff68p-2, 0x1.24924941dae8ap-2,
                                0x1.c71c521a6f892p-3, 0x1.74663b910efa9p-3, 0x1.39a20d7dc4d4fp-3,
                                0x1.2f023f0510134p-3}},
};

/* The same up to 2. With 24 bits, the relative error is 2^-27.7. With 53 bits, the relative error
 * is 2^-59.4. */
static const Numbers wide_atanh_series = {
    .f32 = {4, (const double[]){0x1.555502p-1, 0x1.99d1cap-2, 0x1.1ec07p-2, 0x1.1ec906p-2}},
    .f64 = {10, (const double[]){0x1.5555555555535p-1, 0x1.99999999a0725p-2, 0x1.249249208e892p-2,
                                 0x1.c71c741b15a32p-3, 0x1.745cb438b4b19p-3, 0x1.3b1dd62630701p-3,
                                 0x1.1068112711b1bp-3, 0x1.efd33f51f835bp-4, 0x1.55c870e04365cp-4,
                                 0x1.5c62242f698e6p-3}},
};

/* log2(1 + r) = r P(r), for all mantissas. With 24 bits, the relative error is 2^-25. */
static const Numbers log2_series = {
    .f32 = {9, (const double[]){0x1.715476p0, -0x1.71547p-1, 0x1.ec736ep-2, -0x1.715c5p-2,
                                0x1.26dcd2p-2, -0x1.e9655ap-3, 0x1.b93f92p-3, -0x1.a812e2p-3,
                                0x1.027af6p-3}},
};

/* log10(1 + r) = r P(r), for all mantissas. With 24 bits, the relative error is 2^-24.3. */
static const Numbers log10_series = {
    .f32 = {9, (const double[]){0x1.bcb7bp-2, -0x1.bcb7aap-3, 0x1.287ccap-3, -0x1.bcc1bep-4,
                                0x1.62f08p-4, -0x1.268b4cp-4, 0x1.0a6dc2p-4, -0x1.003666p-4,
                                0x1.35c5d4p-5}},
};

/* log(1 + r) = r - r^2 / 2 + r^3 P(r), after the table. With 24 bits, the relative error is
 * 2^-30.5. With 53 bits, the relative error is 2^-67.1. */
static const Numbers log_cubic_series = {
    .f32 = {4, (const double[]){0x1.5555p-2, -0x1.fffcc8p-3, 0x1.9b775ep-3, -0x1.59fba2p-3}},
    .f64 = {9, (const double[]){0x1.5555555555556p-2, -0x1.ffffffffffe7p-3, 0x1.9999999994b81p-3,
                                -0x1.555555583880cp-3, 0x1.2492496d3e6e5p-3, -0x1.ffffc6a3bc6d9p-4,
                                0x1.c719506d78befp-4, -0x1.9a8479d41db0cp-4, 0x1.7a65459fec792p-4}},
};
