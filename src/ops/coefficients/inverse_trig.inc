/* Generated from tools/sollya/inverse_trig.sollya by generate.sh. */

/* pi / 2. */
static const Numbers half_pi = {
    .f32 = {2, (const double[]){0x1.921fb6p0, -0x1.777a5cp-25}},
    .f64 = {2, (const double[]){0x1.921fb54442d18p0, 0x1.1a62633145c07p-54}},
};

/* asin(t) = t + t^3 P(t^2), for |t| <= 1/2. With 24 bits, the relative error is 2^-27.6. With 53
 * bits, the relative error is 2^-55.9. */
static const Numbers arcsine_series = {
    .f32 = {5, (const double[]){0x1.5555c8p-3, 0x1.330206p-4, 0x1.747b72p-5, 0x1.8c415ap-6,
                                0x1.5959aap-5}},
    .f64 = {12,
            (const double[]){0x1.555555555539p-3, 0x1.333333336e80fp-4, 0x1.6db6db427a4f9p-5,
                             0x1.f1c72c38fb295p-6, 0x1.6e89f4401af12p-6, 0x1.1c6be1a66c286p-6,
                             0x1.c6fdc1ad0a76dp-7, 0x1.8ec2fc9502512p-7, 0x1.abcf5d71aea63p-8,
                             0x1.3ff4a924fe512p-6, -0x1.09d327898dbebp-6, 0x1.056d6c4746a55p-5}},
};

/* atan(t) = t + t^3 P(t^2), up to 1 and across a cell. With 24 bits, the relative error is 2^-25.8.
 * With 53 bits, the relative error is 2^-60.8. */
static const Numbers arctangent_series = {
    .f32 = {8, (const double[]){-0x1.5554dcp-2, 0x1.9978eep-3, -0x1.230abp-3, 0x1.b4dfdcp-4,
                                -0x1.3553f4p-4, 0x1.61f756p-5, -0x1.0c23fep-6, 0x1.7ec1c4p-9}},
    .f64 = {6, (const double[]){-0x1.555555555552bp-2, 0x1.999999997a474p-3, -0x1.249248e6b536dp-3,
                                0x1.c71c014123ab5p-4, -0x1.74294066e409p-4, 0x1.2f47859f8c14dp-4}},
};

/* An angle in each cell. */
static const Tables pivot_angles = {
    .f64 = {IR_F64, 8,
            (const double[]){0x1.5f9732e2549e8p-1, 0x1.0fcd3d0324268p-1, 0x1.921fb68442e6p-2,
                             0x1.27a63015832bp-2, 0x1.a3f86e0b49p-3, 0x1.2f1bfb267b2ep-3,
                             0x1.a8f3c954a94p-4, 0}},
};

/* Their tangents. */
static const Tables pivot_tangents = {
    .f64 = {IR_F64, 8,
            (const double[]){0x1.a3bd58eb73661p-1, 0x1.2c954a1d694d4p-1, 0x1.a8279b16b64b5p-2,
                             0x1.3025ce51cd3b3p-2, 0x1.a9f5392132578p-3, 0x1.3157904cd5fe6p-3,
                             0x1.aa7bcb0150ee8p-4, 0}},
};
