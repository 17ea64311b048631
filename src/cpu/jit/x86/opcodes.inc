/* The VEX and EVEX instructions that the JIT uses.
 *
 * OPCODE(NAME, "mnemonic", encodings, prefix, map, byte, W, element, reg, vvvv, rm, flags), where
 * `element` is the size of the lanes that a mask or a broadcast applies to, or 0 if neither does,
 * and reg, vvvv and rm are the kinds of the three operand fields. */

/* A family is its members in order of size, so that a type can be added to the first. */
#define FLOATS(NAME, name, encodings, byte, reg, vvvv, flags)                                      \
    OPCODE(NAME##PS, name "ps", encodings, NP, 1, byte, W0, 4, reg, vvvv, V, BROADCASTS | (flags)) \
    OPCODE(NAME##PD, name "pd", encodings, 66, 1, byte, WE, 8, reg, vvvv, V, BROADCASTS | (flags))
#define INTEGER(NAME, name, encodings, map, byte, w, element, flags)                               \
    OPCODE(NAME, name, encodings, 66, map, byte, w, element, V, V, V,                              \
           ((element) >= 4 ? BROADCASTS : 0) | (flags))
#define FUSED(NAME, name, byte)                                                                    \
    OPCODE(NAME##PS, name "ps", BOTH, 66, 2, byte, W0, 4, V, V, V, BROADCASTS)                     \
    OPCODE(NAME##PD, name "pd", BOTH, 66, 2, byte, W1, 8, V, V, V, BROADCASTS)
#define FUSED_SIGNS(order, byte)                                                                   \
    FUSED(FMADD##order, "vfmadd" #order, byte)                                                     \
    FUSED(FMSUB##order, "vfmsub" #order, (byte) + 2)                                               \
    FUSED(FNMADD##order, "vfnmadd" #order, (byte) + 4)                                             \
    FUSED(FNMSUB##order, "vfnmsub" #order, (byte) + 6)
#define BY_SIZE(NAME, name, map, narrow_byte, wide_byte, reg, flags)                               \
    OPCODE(NAME##B, name "b", EVEX, 66, map, narrow_byte, W0, 1, reg, V, V, flags)                 \
    OPCODE(NAME##W, name "w", EVEX, 66, map, narrow_byte, W1, 2, reg, V, V, flags)                 \
    OPCODE(NAME##D, name "d", EVEX, 66, map, wide_byte, W0, 4, reg, V, V, BROADCASTS | (flags))    \
    OPCODE(NAME##Q, name "q", EVEX, 66, map, wide_byte, W1, 8, reg, V, V, BROADCASTS | (flags))
#define SHIFT(NAME, name, encodings, byte, w, element, digit)                                      \
    OPCODE(NAME, name, encodings, 66, 1, byte, w, element, NONE, V, V,                             \
           IMMEDIATE | REGISTER_ONLY | DIGIT * (digit))
#define EXTENDS(NAME, name, byte)                                                                  \
    OPCODE(NAME##BW, name "bw", BOTH, 66, 2, (byte) + 0, W0, 2, V, NONE, HALF, 0)                  \
    OPCODE(NAME##BD, name "bd", BOTH, 66, 2, (byte) + 1, W0, 4, V, NONE, QUARTER, 0)               \
    OPCODE(NAME##BQ, name "bq", BOTH, 66, 2, (byte) + 2, W0, 8, V, NONE, EIGHTH, 0)                \
    OPCODE(NAME##WD, name "wd", BOTH, 66, 2, (byte) + 3, W0, 4, V, NONE, HALF, 0)                  \
    OPCODE(NAME##WQ, name "wq", BOTH, 66, 2, (byte) + 4, W0, 8, V, NONE, QUARTER, 0)               \
    OPCODE(NAME##DQ, name "dq", BOTH, 66, 2, (byte) + 5, W0, 8, V, NONE, HALF, 0)
#define NARROWS(NAME, name, byte, rm)                                                              \
    OPCODE(NAME, name, EVEX, F3, 2, byte, W0, 0, V, NONE, rm, REVERSED)
#define MASKS(NAME, name, prefix, byte, w)                                                         \
    OPCODE(NAME, name, VEX, prefix, 1, byte, w, 0, K, K, K, REGISTER_ONLY | ONLY_32)
#define MASK_TEST(NAME, name, prefix, w)                                                           \
    OPCODE(NAME, name, VEX, prefix, 1, 0x98, w, 0, K, NONE, K, REGISTER_ONLY | ONLY_16 | REVERSED)

/* clang-format off */

/* Moves */
OPCODE(MOVUPS, "vmovups", BOTH, NP, 1, 0x10, W0, 0, V, NONE, V, 0)
OPCODE(MOVUPS_STORE, "vmovups", BOTH, NP, 1, 0x11, W0, 0, V, NONE, V, STORES)
OPCODE(MOVNTPS, "vmovntps", BOTH, NP, 1, 0x2b, W0, 0, V, NONE, V, STORES)
OPCODE(MOVDQU8, "vmovdqu8", EVEX, F2, 1, 0x6f, W0, 1, V, NONE, V, 0)
OPCODE(MOVDQU16, "vmovdqu16", EVEX, F2, 1, 0x6f, W1, 2, V, NONE, V, 0)
OPCODE(MOVDQU32, "vmovdqu32", EVEX, F3, 1, 0x6f, W0, 4, V, NONE, V, 0)
OPCODE(MOVDQU64, "vmovdqu64", EVEX, F3, 1, 0x6f, W1, 8, V, NONE, V, 0)
OPCODE(MOVDQU8_STORE, "vmovdqu8", EVEX, F2, 1, 0x7f, W0, 1, V, NONE, V, STORES)
OPCODE(MOVDQU16_STORE, "vmovdqu16", EVEX, F2, 1, 0x7f, W1, 2, V, NONE, V, STORES)
OPCODE(MOVDQU32_STORE, "vmovdqu32", EVEX, F3, 1, 0x7f, W0, 4, V, NONE, V, STORES)
OPCODE(MOVDQU64_STORE, "vmovdqu64", EVEX, F3, 1, 0x7f, W1, 8, V, NONE, V, STORES)
OPCODE(MASKMOVPS, "vmaskmovps", VEX, 66, 2, 0x2c, W0, 0, V, V, V, MEMORY_ONLY)
OPCODE(MOVD, "vmovd", BOTH, 66, 1, 0x6e, W0, 0, V, NONE, X4, MEMORY_ONLY | ONLY_16)
OPCODE(MOVQ, "vmovq", BOTH, F3, 1, 0x7e, WE, 0, V, NONE, X8, MEMORY_ONLY | ONLY_16)
OPCODE(MOVQ_GENERAL, "vmovq", BOTH, 66, 1, 0x6e, W1, 0, V, NONE, GENERAL, REGISTER_ONLY | ONLY_16)
OPCODE(PEXTRB, "vpextrb", BOTH, 66, 3, 0x14, W0, 0, V, NONE, X1, STORES | IMMEDIATE | ONLY_16)
OPCODE(PEXTRW, "vpextrw", BOTH, 66, 3, 0x15, W0, 0, V, NONE, X2, STORES | IMMEDIATE | ONLY_16)
OPCODE(MOVD_STORE, "vmovd", BOTH, 66, 1, 0x7e, W0, 0, V, NONE, X4, STORES | ONLY_16)
OPCODE(MOVQ_STORE, "vmovq", BOTH, 66, 1, 0xd6, WE, 0, V, NONE, X8, STORES | ONLY_16)
OPCODE(PINSRB, "vpinsrb", BOTH, 66, 3, 0x20, W0, 0, V, V, X1, MEMORY_ONLY | IMMEDIATE | ONLY_16)
OPCODE(PINSRW, "vpinsrw", BOTH, 66, 1, 0xc4, W0, 0, V, V, X2, MEMORY_ONLY | IMMEDIATE | ONLY_16)
OPCODE(PINSRD, "vpinsrd", BOTH, 66, 3, 0x22, W0, 0, V, V, X4, MEMORY_ONLY | IMMEDIATE | ONLY_16)
OPCODE(PINSRQ, "vpinsrq", BOTH, 66, 3, 0x22, W1, 0, V, V, X8, MEMORY_ONLY | IMMEDIATE | ONLY_16)
OPCODE(PBROADCASTB, "vpbroadcastb", BOTH, 66, 2, 0x78, W0, 1, V, NONE, X1, 0)
OPCODE(PBROADCASTW, "vpbroadcastw", BOTH, 66, 2, 0x79, W0, 2, V, NONE, X2, 0)
OPCODE(PBROADCASTD, "vpbroadcastd", BOTH, 66, 2, 0x58, W0, 4, V, NONE, X4, 0)
OPCODE(PBROADCASTQ, "vpbroadcastq", BOTH, 66, 2, 0x59, WE, 8, V, NONE, X8, 0)
OPCODE(PGATHERDD, "vpgatherdd", VEX, 66, 2, 0x90, W0, 0, V, V, X4, MEMORY_ONLY | GATHERS)
OPCODE(PGATHERQQ, "vpgatherqq", VEX, 66, 2, 0x91, W1, 0, V, V, X8, MEMORY_ONLY | GATHERS)
OPCODE(PGATHERDD_K, "vpgatherdd", EVEX, 66, 2, 0x90, W0, 4, V, NONE, X4, MEMORY_ONLY | GATHERS)
OPCODE(PGATHERQQ_K, "vpgatherqq", EVEX, 66, 2, 0x91, W1, 8, V, NONE, X8, MEMORY_ONLY | GATHERS)

/* Floats, whose bitwise forms serve integers too */
FLOATS(ADD, "vadd", BOTH, 0x58, V, V, COMMUTES)
FLOATS(SUB, "vsub", BOTH, 0x5c, V, V, 0)
FLOATS(MUL, "vmul", BOTH, 0x59, V, V, COMMUTES)
FLOATS(DIV, "vdiv", BOTH, 0x5e, V, V, 0)
FLOATS(MIN, "vmin", BOTH, 0x5d, V, V, 0)
FLOATS(MAX, "vmax", BOTH, 0x5f, V, V, 0)
FLOATS(SQRT, "vsqrt", BOTH, 0x51, V, NONE, 0)
FLOATS(AND, "vand", BOTH, 0x54, V, V, COMMUTES)
FLOATS(ANDN, "vandn", BOTH, 0x55, V, V, 0)
FLOATS(OR, "vor", BOTH, 0x56, V, V, COMMUTES)
FLOATS(XOR, "vxor", BOTH, 0x57, V, V, COMMUTES)
FLOATS(CMP, "vcmp", VEX, 0xc2, V, V, IMMEDIATE)
FLOATS(KCMP, "vcmp", EVEX, 0xc2, K, V, IMMEDIATE)
FUSED_SIGNS(231, 0xb8)
FUSED_SIGNS(132, 0x98)
FUSED_SIGNS(213, 0xa8)
OPCODE(ROUNDPS, "vroundps", VEX, 66, 3, 0x08, W0, 0, V, NONE, V, IMMEDIATE)
OPCODE(ROUNDPD, "vroundpd", VEX, 66, 3, 0x09, W0, 0, V, NONE, V, IMMEDIATE)
OPCODE(RNDSCALEPS, "vrndscaleps", EVEX, 66, 3, 0x08, W0, 4, V, NONE, V, IMMEDIATE | BROADCASTS)
OPCODE(RNDSCALEPD, "vrndscalepd", EVEX, 66, 3, 0x09, W1, 8, V, NONE, V, IMMEDIATE | BROADCASTS)

/* Integers */
INTEGER(PADDB, "vpaddb", BOTH, 1, 0xfc, W0, 1, COMMUTES)
INTEGER(PADDW, "vpaddw", BOTH, 1, 0xfd, W0, 2, COMMUTES)
INTEGER(PADDD, "vpaddd", BOTH, 1, 0xfe, W0, 4, COMMUTES)
INTEGER(PADDQ, "vpaddq", BOTH, 1, 0xd4, WE, 8, COMMUTES)
INTEGER(PSUBB, "vpsubb", BOTH, 1, 0xf8, W0, 1, 0)
INTEGER(PSUBW, "vpsubw", BOTH, 1, 0xf9, W0, 2, 0)
INTEGER(PSUBD, "vpsubd", BOTH, 1, 0xfa, W0, 4, 0)
INTEGER(PSUBQ, "vpsubq", BOTH, 1, 0xfb, WE, 8, 0)
INTEGER(PMULLW, "vpmullw", BOTH, 1, 0xd5, W0, 2, COMMUTES)
INTEGER(PMULLD, "vpmulld", BOTH, 2, 0x40, W0, 4, COMMUTES)
INTEGER(PMULLQ, "vpmullq", EVEX, 2, 0x40, W1, 8, COMMUTES)
INTEGER(PMULUDQ, "vpmuludq", BOTH, 1, 0xf4, WE, 8, COMMUTES)
INTEGER(PMULHUW, "vpmulhuw", BOTH, 1, 0xe4, W0, 2, COMMUTES)
INTEGER(PMINSB, "vpminsb", BOTH, 2, 0x38, W0, 1, COMMUTES)
INTEGER(PMINSW, "vpminsw", BOTH, 1, 0xea, W0, 2, COMMUTES)
INTEGER(PMINSD, "vpminsd", BOTH, 2, 0x39, W0, 4, COMMUTES)
INTEGER(PMINSQ, "vpminsq", EVEX, 2, 0x39, W1, 8, COMMUTES)
INTEGER(PMAXSB, "vpmaxsb", BOTH, 2, 0x3c, W0, 1, COMMUTES)
INTEGER(PMAXSW, "vpmaxsw", BOTH, 1, 0xee, W0, 2, COMMUTES)
INTEGER(PMAXSD, "vpmaxsd", BOTH, 2, 0x3d, W0, 4, COMMUTES)
INTEGER(PMAXSQ, "vpmaxsq", EVEX, 2, 0x3d, W1, 8, COMMUTES)
INTEGER(PMINUB, "vpminub", BOTH, 1, 0xda, W0, 1, COMMUTES)
INTEGER(PMINUW, "vpminuw", BOTH, 2, 0x3a, W0, 2, COMMUTES)
INTEGER(PMINUD, "vpminud", BOTH, 2, 0x3b, W0, 4, COMMUTES)
INTEGER(PMINUQ, "vpminuq", EVEX, 2, 0x3b, W1, 8, COMMUTES)
INTEGER(PMAXUB, "vpmaxub", BOTH, 1, 0xde, W0, 1, COMMUTES)
INTEGER(PMAXUW, "vpmaxuw", BOTH, 2, 0x3e, W0, 2, COMMUTES)
INTEGER(PMAXUD, "vpmaxud", BOTH, 2, 0x3f, W0, 4, COMMUTES)
INTEGER(PMAXUQ, "vpmaxuq", EVEX, 2, 0x3f, W1, 8, COMMUTES)
OPCODE(PABSB, "vpabsb", BOTH, 66, 2, 0x1c, W0, 1, V, NONE, V, 0)
OPCODE(PABSW, "vpabsw", BOTH, 66, 2, 0x1d, W0, 2, V, NONE, V, 0)
OPCODE(PABSD, "vpabsd", BOTH, 66, 2, 0x1e, W0, 4, V, NONE, V, BROADCASTS)
OPCODE(PABSQ, "vpabsq", EVEX, 66, 2, 0x1f, W1, 8, V, NONE, V, BROADCASTS)
INTEGER(PTERNLOGD, "vpternlogd", EVEX, 3, 0x25, W0, 4, IMMEDIATE)
INTEGER(PTERNLOGQ, "vpternlogq", EVEX, 3, 0x25, W1, 8, IMMEDIATE)
SHIFT(PSLLW, "vpsllw", BOTH, 0x71, W0, 2, 6)
SHIFT(PSLLD, "vpslld", BOTH, 0x72, W0, 4, 6)
SHIFT(PSLLQ, "vpsllq", BOTH, 0x73, WE, 8, 6)
SHIFT(PSRLW, "vpsrlw", BOTH, 0x71, W0, 2, 2)
SHIFT(PSRLD, "vpsrld", BOTH, 0x72, W0, 4, 2)
SHIFT(PSRLQ, "vpsrlq", BOTH, 0x73, WE, 8, 2)
SHIFT(PSRAW, "vpsraw", BOTH, 0x71, W0, 2, 4)
SHIFT(PSRAD, "vpsrad", BOTH, 0x72, W0, 4, 4)
SHIFT(PSRAQ, "vpsraq", EVEX, 0x72, W1, 8, 4)
INTEGER(PSLLVW, "vpsllvw", EVEX, 2, 0x12, W1, 2, 0)
INTEGER(PSLLVD, "vpsllvd", BOTH, 2, 0x47, W0, 4, 0)
INTEGER(PSLLVQ, "vpsllvq", BOTH, 2, 0x47, W1, 8, 0)
INTEGER(PSRLVW, "vpsrlvw", EVEX, 2, 0x10, W1, 2, 0)
INTEGER(PSRLVD, "vpsrlvd", BOTH, 2, 0x45, W0, 4, 0)
INTEGER(PSRLVQ, "vpsrlvq", BOTH, 2, 0x45, W1, 8, 0)
INTEGER(PSRAVW, "vpsravw", EVEX, 2, 0x11, W1, 2, 0)
INTEGER(PSRAVD, "vpsravd", BOTH, 2, 0x46, W0, 4, 0)
INTEGER(PSRAVQ, "vpsravq", EVEX, 2, 0x46, W1, 8, 0)

/* Masks in vectors */
INTEGER(PCMPEQB, "vpcmpeqb", VEX, 1, 0x74, W0, 0, COMMUTES)
INTEGER(PCMPEQW, "vpcmpeqw", VEX, 1, 0x75, W0, 0, COMMUTES)
INTEGER(PCMPEQD, "vpcmpeqd", VEX, 1, 0x76, W0, 0, COMMUTES)
INTEGER(PCMPEQQ, "vpcmpeqq", VEX, 2, 0x29, W0, 0, COMMUTES)
INTEGER(PCMPGTB, "vpcmpgtb", VEX, 1, 0x64, W0, 0, 0)
INTEGER(PCMPGTW, "vpcmpgtw", VEX, 1, 0x65, W0, 0, 0)
INTEGER(PCMPGTD, "vpcmpgtd", VEX, 1, 0x66, W0, 0, 0)
INTEGER(PCMPGTQ, "vpcmpgtq", VEX, 2, 0x37, W0, 0, 0)
INTEGER(PBLENDVB, "vpblendvb", VEX, 3, 0x4c, W0, 0, FOURTH_REGISTER)
INTEGER(BLENDVPS, "vblendvps", VEX, 3, 0x4a, W0, 0, FOURTH_REGISTER)
INTEGER(BLENDVPD, "vblendvpd", VEX, 3, 0x4b, W0, 0, FOURTH_REGISTER)
OPCODE(PMOVMSKB, "vpmovmskb", VEX, 66, 1, 0xd7, W0, 0, GENERAL32, NONE, V, REGISTER_ONLY)

/* Masks in their own registers */
BY_SIZE(PCMP, "vpcmp", 3, 0x3f, 0x1f, K, IMMEDIATE)
BY_SIZE(PCMPU, "vpcmpu", 3, 0x3e, 0x1e, K, IMMEDIATE)
BY_SIZE(PTESTM, "vptestm", 2, 0x26, 0x27, K, COMMUTES)
BY_SIZE(PBLENDM, "vpblendm", 2, 0x66, 0x64, V, 0)
OPCODE(PMOVM2B, "vpmovm2b", EVEX, F3, 2, 0x28, W0, 0, V, NONE, K, REGISTER_ONLY)
OPCODE(PMOVB2M, "vpmovb2m", EVEX, F3, 2, 0x29, W0, 0, K, NONE, V, REGISTER_ONLY)
MASKS(KANDQ, "kandq", NP, 0x41, W1)
MASKS(KANDNQ, "kandnq", NP, 0x42, W1)
MASKS(KORQ, "korq", NP, 0x45, W1)
MASKS(KXORQ, "kxorq", NP, 0x47, W1)
MASKS(KXNORQ, "kxnorq", NP, 0x46, W1)
MASKS(KUNPCKBW, "kunpckbw", 66, 0x4b, W0)
MASKS(KUNPCKWD, "kunpckwd", NP, 0x4b, W0)
MASKS(KUNPCKDQ, "kunpckdq", NP, 0x4b, W1)
MASK_TEST(KORTESTB, "kortestb", 66, W0)
MASK_TEST(KORTESTW, "kortestw", NP, W0)
MASK_TEST(KORTESTD, "kortestd", 66, W1)
MASK_TEST(KORTESTQ, "kortestq", NP, W1)
OPCODE(KNOTQ, "knotq", VEX, NP, 1, 0x44, W1, 0, K, NONE, K, REGISTER_ONLY | ONLY_16)
OPCODE(KSHIFTRQ, "kshiftrq", VEX, 66, 3, 0x31, W1, 0, K, NONE, K, REGISTER_ONLY | IMMEDIATE | ONLY_16)
OPCODE(KMOVQ, "kmovq", VEX, NP, 1, 0x90, W1, 0, K, NONE, K, ONLY_16)
OPCODE(KMOVQ_STORE, "kmovq", VEX, NP, 1, 0x91, W1, 0, K, NONE, K, STORES | ONLY_16)
OPCODE(KMOVQ_GENERAL, "kmovq", VEX, F2, 1, 0x92, W1, 0, K, NONE, GENERAL, REGISTER_ONLY | ONLY_16)
OPCODE(KMOVQ_TO_GENERAL, "kmovq", VEX, F2, 1, 0x93, W1, 0, GENERAL, NONE, K, REGISTER_ONLY | ONLY_16)
OPCODE(BZHI, "bzhi", VEX, NP, 2, 0xf5, W1, 0, GENERAL, GENERAL, GENERAL, REGISTER_ONLY | ONLY_16)

/* Conversions */
EXTENDS(PMOVZX, "vpmovzx", 0x30)
EXTENDS(PMOVSX, "vpmovsx", 0x20)
NARROWS(PMOVWB, "vpmovwb", 0x30, HALF)
NARROWS(PMOVDB, "vpmovdb", 0x31, QUARTER)
NARROWS(PMOVQB, "vpmovqb", 0x32, EIGHTH)
NARROWS(PMOVDW, "vpmovdw", 0x33, HALF)
NARROWS(PMOVQW, "vpmovqw", 0x34, QUARTER)
NARROWS(PMOVQD, "vpmovqd", 0x35, HALF)
OPCODE(CVTDQ2PS, "vcvtdq2ps", BOTH, NP, 1, 0x5b, W0, 4, V, NONE, V, 0)
OPCODE(CVTDQ2PD, "vcvtdq2pd", BOTH, F3, 1, 0xe6, W0, 8, V, NONE, HALF, 0)
OPCODE(CVTQQ2PD, "vcvtqq2pd", EVEX, F3, 1, 0xe6, W1, 8, V, NONE, V, 0)
OPCODE(CVTTPS2DQ, "vcvttps2dq", BOTH, F3, 1, 0x5b, W0, 4, V, NONE, V, 0)
OPCODE(CVTTPD2DQ, "vcvttpd2dq", BOTH, 66, 1, 0xe6, WE, 0, HALF, NONE, V, 0)
OPCODE(CVTTPD2QQ, "vcvttpd2qq", EVEX, 66, 1, 0x7a, W1, 8, V, NONE, V, 0)
OPCODE(CVTPS2PD, "vcvtps2pd", BOTH, NP, 1, 0x5a, W0, 8, V, NONE, HALF, 0)
OPCODE(CVTPD2PS, "vcvtpd2ps", BOTH, 66, 1, 0x5a, WE, 0, HALF, NONE, V, 0)
OPCODE(CVTPH2PS, "vcvtph2ps", BOTH, 66, 2, 0x13, W0, 4, V, NONE, HALF, 0)
OPCODE(CVTPS2PH, "vcvtps2ph", BOTH, 66, 3, 0x1d, W0, 0, V, NONE, HALF, REVERSED | IMMEDIATE)

/* Shuffles */
INTEGER(PACKSSWB, "vpacksswb", BOTH, 1, 0x63, W0, 0, 0)
INTEGER(PACKSSDW, "vpackssdw", BOTH, 1, 0x6b, W0, 0, 0)
INTEGER(PACKUSWB, "vpackuswb", BOTH, 1, 0x67, W0, 0, 0)
INTEGER(PACKUSDW, "vpackusdw", BOTH, 2, 0x2b, W0, 0, 0)
FLOATS(UNPCKL, "vunpckl", BOTH, 0x14, V, V, 0)
FLOATS(UNPCKH, "vunpckh", BOTH, 0x15, V, V, 0)
OPCODE(SHUFPS, "vshufps", BOTH, NP, 1, 0xc6, W0, 0, V, V, V, IMMEDIATE)
SHIFT(PSLLDQ, "vpslldq", BOTH, 0x73, W0, 0, 7)
SHIFT(PSRLDQ, "vpsrldq", BOTH, 0x73, W0, 0, 3)
OPCODE(PERMD, "vpermd", BOTH, 66, 2, 0x36, W0, 4, V, V, V, NOT_16)
OPCODE(PERMQ, "vpermq", EVEX, 66, 2, 0x36, W1, 8, V, V, V, NOT_16)
OPCODE(PERMQ_FIXED, "vpermq", BOTH, 66, 3, 0x00, W1, 0, V, NONE, V, NOT_16 | IMMEDIATE)
OPCODE(PERM2F128, "vperm2f128", VEX, 66, 3, 0x06, W0, 0, V, V, V, ONLY_32 | IMMEDIATE)
INTEGER(PERMT2W, "vpermt2w", EVEX, 2, 0x7d, W1, 2, 0)
INTEGER(PERMT2D, "vpermt2d", EVEX, 2, 0x7e, W0, 4, 0)
INTEGER(PERMT2Q, "vpermt2q", EVEX, 2, 0x7e, W1, 8, 0)
INTEGER(PERMI2W, "vpermi2w", EVEX, 2, 0x75, W1, 2, 0)
INTEGER(PERMI2D, "vpermi2d", EVEX, 2, 0x76, W0, 4, 0)
INTEGER(PERMI2Q, "vpermi2q", EVEX, 2, 0x76, W1, 8, 0)
OPCODE(INSERTF128, "vinsertf128", VEX, 66, 3, 0x18, W0, 0, V, V, X16, ONLY_32 | IMMEDIATE)
OPCODE(INSERTF32X4, "vinsertf32x4", EVEX, 66, 3, 0x18, W0, 0, V, V, X16, NOT_16 | IMMEDIATE)
OPCODE(INSERTF64X4, "vinsertf64x4", EVEX, 66, 3, 0x1a, W1, 0, V, V, HALF, ONLY_64 | IMMEDIATE)
OPCODE(EXTRACTF128, "vextractf128", VEX, 66, 3, 0x19, W0, 0, V, NONE, X16, ONLY_32 | IMMEDIATE | REVERSED)
OPCODE(EXTRACTF32X4, "vextractf32x4", EVEX, 66, 3, 0x19, W0, 0, V, NONE, X16, NOT_16 | IMMEDIATE | REVERSED)
OPCODE(EXTRACTF64X4, "vextractf64x4", EVEX, 66, 3, 0x1b, W1, 0, V, NONE, HALF, ONLY_64 | IMMEDIATE | REVERSED)

/* clang-format on */

#undef FLOATS
#undef INTEGER
#undef FUSED
#undef FUSED_SIGNS
#undef BY_SIZE
#undef SHIFT
#undef EXTENDS
#undef NARROWS
#undef MASKS
#undef MASK_TEST
#undef OPCODE
