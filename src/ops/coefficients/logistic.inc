/* Generated from tools/sollya/logistic.sollya by generate.sh. */

/* 2 atanh(s) = 2 s + s^3 P(s^2), for s <= 1/3. With 24 bits, the relative error is 2^-27.7. With 53
 * bits, the relative error is 2^-59.4. */
static const Numbers atanh_series = {
    .f32 = {4, (const double[]){0x1.555502p-1, 0x1.99d1cap-2, 0x1.1ec07p-2, 0x1.1ec906p-2}},
    .f64 = {10, (const double[]){0x1.5555555555535p-1, 0x1.99999999a0725p-2, 0x1.249249208e892p-2,
                                 0x1.c71c741b15a32p-3, 0x1.745cb438b4b19p-3, 0x1.3b1dd62630701p-3,
                                 0x1.1068112711b1bp-3, 0x1.efd33f51f835bp-4, 0x1.55c870e04365cp-4,
                                 0x1.5c62242f698e6p-3}},
};
