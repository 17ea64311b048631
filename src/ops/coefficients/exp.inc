/* Generated from tools/sollya/exp.sollya by generate.sh. */

/* 1 / log(2). */
static const Numbers log2_e = {
    .f32 = {1, (const double[]){0x1.715476p0}},
    .f64 = {1, (const double[]){0x1.71547652b82fep0}},
};

/* log(2). */
static const Numbers ln_2 = {
    .f32 = {2, (const double[]){0x1.62e43p-1, -0x1.05c61p-29}},
    .f64 = {2, (const double[]){0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}},
};

/* The bits of 2^(j/8) with an exponent field of 2, less j/8 of that field's unit. */
static const Tables exp_steps = {
    .f32 = {IR_F32, 8,
            (const float[]){0x1p-125, 0x1.f72b84p-126, 0x1.f06fep-126, 0x1.ebfdaep-126,
                            0x1.ea09e6p-126, 0x1.eace54p-126, 0x1.ee89fap-126, 0x1.f5818ep-126}},
    .f64 = {IR_F64, 8,
            (const double[]){0x1p-1021, 0x1.f72b83c7d517bp-1022, 0x1.f06fe0a31b715p-1022,
                             0x1.ebfdad5362a27p-1022, 0x1.ea09e667f3bcdp-1022,
                             0x1.eace5422aa0dbp-1022, 0x1.ee89f995ad3adp-1022,
                             0x1.f5818dcfba487p-1022}},
};

/* The logarithm of 2^(j/8) over its rounded value. */
static const Tables exp_step_errors = {
    .f32 = {IR_F32, 8,
            (const float[]){0, -0x1.9c0c22p-27, 0x1.125002p-25, -0x1.0a3552p-25, 0x1.26055cp-26,
                            0x1.67a1cap-28, -0x1.f9c306p-27, -0x1.a5217cp-28}},
    .f64 = {IR_F64, 8,
            (const double[]){0, -0x1.01b15eaa59348p-55, 0x1.34d754db0abb6p-55, 0x1.690cebb7aafbp-56,
                             -0x1.3b3efbf5e2229p-54, 0x1.db72fc1f0eab4p-55, 0x1.c1a7792cb3387p-55,
                             0x1.4a385a63d07a7p-56}},
};

/* exp(r) = 1 + r P(r), for |r| <= log(2) / 16. With 24 bits, the relative error is 2^-25.1. With 53
 * bits, the relative error is 2^-58.2. */
static const Numbers exp_series = {
    .f32 = {3, (const double[]){0x1p0, 0x1.000886p-1, 0x1.55595p-3}},
    .f64 = {7, (const double[]){0x1p0, 0x1.0000000000112p-1, 0x1.55555555552e1p-3,
                                0x1.55555547dcd06p-5, 0x1.1111111c80106p-7, 0x1.6c1cc768c0d77p-10,
                                0x1.a01953b9b83a2p-13}},
};

/* 2^r = 1 + r P(r), for |r| <= 1/16. With 24 bits, the relative error is 2^-25.2. With 53 bits, the
 * relative error is 2^-58.1. */
static const Numbers exp2_series = {
    .f32 = {3, (const double[]){0x1.62e432p-1, 0x1.ec0c42p-3, 0x1.c68e2ep-5}},
    .f64 = {7, (const double[]){0x1.62e42fefa39efp-1, 0x1.ebfbdff82c79ep-3, 0x1.c6b08d704b1b1p-5,
                                0x1.3b2ab6ef32916p-7, 0x1.5d87fe41cc5a9p-10, 0x1.430e6b73299cdp-13,
                                0x1.ffdd2ba2b5ceep-17}},
};

/* expm1(r) = r + r^2 P(r), for |r| <= log(2) / 16. With 24 bits, the relative error is 2^-27.5.
 * With 53 bits, the relative error is 2^-61.4. */
static const Numbers expm1_series = {
    .f32 = {3, (const double[]){0x1p-1, 0x1.555c28p-3, 0x1.5558f4p-5}},
    .f64 = {7, (const double[]){0x1p-1, 0x1.55555555555cfp-3, 0x1.55555555554fp-5,
                                0x1.1111110b1505bp-7, 0x1.6c16c16e45186p-10, 0x1.a01f5c1104edep-13,
                                0x1.a01be009d7738p-16}},
};
