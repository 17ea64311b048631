/* Generated from tools/sollya/angle.sollya by generate.sh. */

/* pi. */
static const Numbers pi_parts = {
    .f32 = {3, (const double[]){0x1.921fb6p1, -0x1.777a5cp-24, -0x1.ee59dap-49}},
    .f64 = {3,
            (const double[]){0x1.921fb54442d18p1, 0x1.1a62633145c07p-53, -0x1.f1976b7ed8fbcp-109}},
};

/* log(2). */
static const Numbers ln_2 = {
    .f32 = {2, (const double[]){0x1.62e43p-1, -0x1.05c61p-29}},
    .f64 = {2, (const double[]){0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}},
};

/* The bits of 1 / pi that matter to each group of float32 exponents. */
static const Tables radian_high = {
    .f64 = {IR_F64, 8,
            (const double[]){0x1.45f306dc9c883p-2, 0x1.45f306dc9c883p-2, -0x1.9f246c6efab58p-15,
                             0x1.b9391054a7f0ap-27, 0x1.1054a7f09d5f4p-43, 0x1.4fe13abe8fa9ap-60,
                             0x1.3abe8fa9a6eep-76, -0x1.70565911f924fp-92}},
};

/* The bits after those. */
static const Tables radian_low = {
    .f64 = {IR_F64, 8,
            (const double[]){-0x1.6b01ec5417056p-56, -0x1.6b01ec5417056p-56, -0x1.ec54170565912p-72,
                             -0x1.505c1596447e5p-82, 0x1.f534ddc0db629p-97, 0x1.bb81b6c52b328p-114,
                             0x1.b6c52b3278872p-130, 0x1.2b3278872084p-146}},
};

/* 1 / (2 pi) in words of 50 bits, after one for the whole part. */
static const Tables radian_words = {
    .f64 = {IR_F64, 32,
            (const double[]){0,
                             0x1.45f306dc9c88p47,
                             0x1.529fc2757d1cp46,
                             0x1.a9a6ee06db148p49,
                             0x1.664f10e4107fp48,
                             0x1.28b1d5ef5de28p49,
                             0x1.86dc91b8e909p48,
                             0x1.ba5c00c925dcp47,
                             0x1.413a32439fc38p49,
                             0x1.eb1cb129a73ep48,
                             0x1.d1046bea5d768p49,
                             0x1.213a671c09acp46,
                             0x1.17df904e6475p48,
                             0x1.1cc1a99cfa4ep49,
                             0x1.08bf177bf25p49,
                             0x1.d8ffc4bffefp49,
                             0x1.6603fbcbc462p48,
                             0x1.ad05368fb69bp49,
                             0x1.fb3c9f2c26ddp48,
                             0x1.e8c7ecd3cbfcp47,
                             0x1.45aea4f758fdp49,
                             0x1.f2f8bd9e839c8p49,
                             0x1.ef14a525d4d78p49,
                             0x1.dafd88fc6ae8p49,
                             0x1.0ac06608df8fp49,
                             0x1.b5d5f867de1p49,
                             0x1.35e86c3b53c7p49,
                             0x1.1615ee61b086p48,
                             0x1.666157c5281ap48,
                             0x1.0237ff620134p46,
                             0x1.cc9cc4181855p48,
                             0x1.6ca73a8c960ep48}},
};

/* The bits of log(2) / pi that matter to each group of float32 exponents. */
static const Tables ln_2_high = {
    .f64 = {IR_F64, 8,
            (const double[]){0x1.c3dc98f7e969cp-3, 0x1.c3dc98f7e969cp-3, -0x1.1b3840b4b2227p-14,
                             0x1.efd2d37765b04p-28, 0x1.69bbb2d82160cp-43, -0x1.349f7a7d1aa01p-61,
                             0x1.0b05cabfde7bbp-78, 0x1.72aff79eec70ap-92}},
};

/* The bits after those. */
static const Tables ln_2_low = {
    .f64 = {IR_F64, 8,
            (const double[]){-0x1.1349f7a7d1aap-57, -0x1.1349f7a7d1aap-57, 0x1.b042c172aff7ap-68,
                             0x1.60b957fbcf764p-83, -0x1.aa010c2271ec4p-97, -0x1.844e3d88265c5p-118,
                             0x1.c277d9a3a92b8p-134, -0x1.04cb8ada8f279p-147}},
};

/* log(2) / (2 pi) in words of 50 bits, after one for the whole part. */
static const Tables ln_2_words = {
    .f64 = {IR_F64, 32,
            (const double[]){0,
                             0x1.c3dc98f7e968p46,
                             0x1.bbb2d82160b9p48,
                             0x1.5fef3dd8e13bp48,
                             0x1.d9a3a92b86c38p49,
                             0x1.72013aea9f8fp48,
                             0x1.94edd0cdf9368p49,
                             0x1.17c902beb96cp47,
                             0x1.fb17dc4220728p49,
                             0x1.b66041add6a4p47,
                             0x1.87fd4d74865ep47,
                             0x1.cd544d633b58p46,
                             0x1.f036cf124345p48,
                             0x1.bdd91a29f568p48,
                             0x1.20157af47cep47,
                             0x1.1dff8ae5e38f8p49,
                             0x1.7fb7f82ec18p44,
                             0x1.154647b3b9848p49,
                             0x1.88b4ea0450558p49,
                             0x1.5686121ae2a9p49,
                             0x1.eedd67cd178bp48,
                             0x1.0628e8b1a563p48,
                             0x1.44a7cc5231d48p49,
                             0x1.ffdabeac0d47p48,
                             0x1.39fdb636df8fp49,
                             0x1.6873466744bep47,
                             0x1.b8ef7c62b22dp49,
                             0x1.4fdfab3de90e8p49,
                             0x1.0d4761a0603cp49,
                             0x1.4c6ad0cd29e6p47,
                             0x1.e9497d49578ap47,
                             0x1.b6a505eae568p45}},
};
