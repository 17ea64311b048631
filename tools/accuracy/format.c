#include "format.h"

#include <math.h>

const Format formats[FORMAT_COUNT] = {
    {LW_FLOAT16, 1, 16, 11, 15},   {LW_BFLOAT16, 1, 16, 8, 127},   {LW_FLOAT32, 1, 32, 24, 127},
    {LW_FLOAT64, 1, 64, 53, 1023}, {LW_COMPLEX64, 2, 32, 24, 127}, {LW_COMPLEX128, 2, 64, 53, 1023},
};

/* Zero and the subnormals have the exponent of the least normal number. */
static int exponent_of(const Format *format, long double x) {
    int least = 1 - format->max_exponent;
    int exponent = x == 0 ? least : ilogbl(x);
    return exponent < least ? least : exponent;
}

long double format_ulp(const Format *format, long double x) {
    return isfinite(x) ? scalbnl(1, exponent_of(format, x) + 1 - format->precision) : fabsl(x);
}

double format_largest(const Format *format) {
    return scalbn(2 - scalbn(2, -format->precision), format->max_exponent);
}

double format_round(const Format *format, long double x) {
    if (!isfinite(x))
        return (double)x;
    long double ulp = format_ulp(format, x);
    long double rounded = rintl(x / ulp) * ulp;
    return (double)(fabsl(rounded) > format_largest(format) ? copysignl(INFINITY, x) : rounded);
}

double format_next(const Format *format, double x, double direction) {
    if (isinf(x))
        return x * direction > 0 ? x : copysign(format_largest(format), x);
    /* Just below a power of two, the spacing is that of the lower binade. */
    long double nudged = x + copysignl(format_ulp(format, x) / 4, direction);
    long double next = x + copysignl(format_ulp(format, nudged), direction);
    return next == 0 ? copysign(0, x) : format_round(format, next);
}

double format_decode(const Format *format, uint64_t bits) {
    int fraction_bits = format->precision - 1;
    uint64_t implicit = (uint64_t)1 << fraction_bits;
    uint64_t fraction = bits & (implicit - 1);
    int field = (int)(bits >> fraction_bits) & (2 * format->max_exponent + 1);
    int scale = 1 - format->max_exponent - fraction_bits;
    double size = field == 0 ? scalbn((double)fraction, scale)
                             : scalbn((double)(fraction | implicit), scale + field - 1);
    if (field == 2 * format->max_exponent + 1)
        size = fraction ? NAN : INFINITY;
    return copysign(size, (bits >> (format->bits - 1)) & 1 ? -1 : 1);
}

static uint16_t encode_16(const Format *format, double value) {
    int fraction_bits = format->precision - 1;
    int bits = (2 * format->max_exponent + 1) << fraction_bits;
    if (isnan(value))
        bits |= 1 << (fraction_bits - 1);
    if (isfinite(value))
        bits = ((exponent_of(format, value) + format->max_exponent - 1) << fraction_bits) +
               (int)(fabs(value) / format_ulp(format, value));
    return (uint16_t)(signbit(value) ? bits | 0x8000 : bits);
}

double format_read(const Format *format, const void *array, int index) {
    if (format->bits == 16)
        return format_decode(format, ((const uint16_t *)array)[index]);
    return format->bits == 32 ? ((const float *)array)[index] : ((const double *)array)[index];
}

void format_write(const Format *format, void *array, int index, double value) {
    if (format->bits == 16)
        ((uint16_t *)array)[index] = encode_16(format, value);
    else if (format->bits == 32)
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = value;
}
