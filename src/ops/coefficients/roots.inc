/* Generated from tools/sollya/roots.sollya by generate.sh. */

/* w^(-2/3), near 1. With 24 bits, the relative error is 2^-12.8. With 53 bits, the relative error
 * is 2^-30.3. */
static const Numbers cube_root_series = {
    .f32 = {3, (const double[]){0x1.1cd6b2p1, -0x1.c7ab64p0, 0x1.1bfd5ap-1}},
    .f64 = {7, (const double[]){0x1.ff6bc43f015a6p1, -0x1.333a2b5c86a1cp3, 0x1.e03309a68bca4p3,
                                -0x1.d16264c7c82bfp3, 0x1.11d84d1dedc43p3, -0x1.67fc2a77d935fp1,
                                0x1.96aa5dc40ce35p-2}},
};

/* w^(-1/2), near 1. With 24 bits, the relative error is 2^-15.2. With 53 bits, the relative error
 * is 2^-20.2. */
static const Numbers square_root_series = {
    .f32 = {3, (const double[]){0x1.e05e2ep0, -0x1.40731ap0, 0x1.8053cep-2}},
    .f64 = {4, (const double[]){0x1.1835d1b7bef9p1, -0x1.1876c294655c3p1, 0x1.509809640d8e1p0,
                                -0x1.4058d2b2eb71bp-2}},
};
