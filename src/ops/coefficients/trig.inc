/* Generated from tools/sollya/trig.sollya by generate.sh. */

/* sin(r) = r + r^3 P(r^2), a little past pi/2. With 24 bits, the relative error is 2^-26.6. */
static const Numbers wide_sine_series = {
    .f32 = {4, (const double[]){-0x1.555548p-3, 0x1.110e2ep-7, -0x1.9f5098p-13, 0x1.5bf8aep-19}},
};

/* sin(r) = r + r^3 P(r^2), a little past pi/4 and pi/16. With 24 bits, the relative error is
 * 2^-27.2. With 53 bits, the relative error is 2^-57.5. */
static const Numbers sine_series = {
    .f32 = {3, (const double[]){-0x1.55553ep-3, 0x1.110498p-7, -0x1.986b3ep-13}},
    .f64 = {4, (const double[]){-0x1.55555555554c9p-3, 0x1.111111108752cp-7, -0x1.a019f71c9f20ap-13,
                                0x1.718d3b99c06cdp-19}},
};

/* cos(r) = 1 + r^2 P(r^2), a little past pi/4 and pi/16. With 24 bits, the relative error is
 * 2^-31.9. With 53 bits, the relative error is 2^-67. */
static const Numbers cosine_series = {
    .f32 = {4, (const double[]){-0x1p-1, 0x1.555544p-5, -0x1.6c08d8p-10, 0x1.9908bap-16}},
    .f64 = {5, (const double[]){-0x1p-1, 0x1.55555555554eep-5, -0x1.6c16c16b82e96p-10,
                                0x1.a019f87bace8cp-16, -0x1.27a870cd28073p-22}},
};

/* r cot(r) = 1 + r^2 P(r^2), a little past pi/4. With 24 bits, the relative error is 2^-27.1. With
 * 53 bits, the relative error is 2^-57.1. */
static const Numbers cotangent_series = {
    .f32 = {4, (const double[]){-0x1.555542p-2, -0x1.6c290ep-6, -0x1.12bb9p-9, -0x1.0488eep-12}},
    .f64 = {9, (const double[]){-0x1.555555555556bp-2, -0x1.6c16c16c11697p-6, -0x1.1566abc3b6d01p-9,
                                -0x1.bbd776c181d3bp-13, -0x1.66a9697159f68p-16,
                                -0x1.2272ca451b946p-19, -0x1.d8c29dc7a041p-23,
                                -0x1.6944577f15688p-26, -0x1.aa60b32638dcdp-29}},
};

/* sin(k pi/8). */
static const Tables step_sines = {
    .f64 = {IR_F64, 8,
            (const double[]){0, 0x1.87de2a6aea963p-2, 0x1.6a09e667f3bcdp-1, 0x1.d906bcf328d46p-1,
                             0x1p0, 0x1.d906bcf328d46p-1, 0x1.6a09e667f3bcdp-1,
                             0x1.87de2a6aea963p-2}},
};

/* What rounding took from those. */
static const Tables step_sine_errors = {
    .f64 = {IR_F64, 8,
            (const double[]){0, -0x1.72cedd3d5a61p-57, -0x1.bdd3413b26456p-55,
                             0x1.457e610231ac2p-56, 0, 0x1.457e610231ac2p-56,
                             -0x1.bdd3413b26456p-55, -0x1.72cedd3d5a61p-57}},
};

/* cos(k pi/8). */
static const Tables step_cosines = {
    .f64 = {IR_F64, 8,
            (const double[]){0x1p0, 0x1.d906bcf328d46p-1, 0x1.6a09e667f3bcdp-1,
                             0x1.87de2a6aea963p-2, 0, -0x1.87de2a6aea963p-2, -0x1.6a09e667f3bcdp-1,
                             -0x1.d906bcf328d46p-1}},
};
