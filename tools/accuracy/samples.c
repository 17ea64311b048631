/* Inputs: every combination of some special values, then random ones that favour hard places. */
#include <math.h>

#include "accuracy.h"

static uint64_t random_bits(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

static int below(uint64_t *state, int limit) {
    return (int)(random_bits(state) % (uint64_t)limit);
}

static long double uniform(uint64_t *state, long double limit) {
    return limit * 0x1p-64L * (long double)random_bits(state);
}

static long double either_sign(uint64_t *state, long double x) {
    return below(state, 2) ? x : -x;
}

enum { LANDMARK_COUNT = 32 };

/* Where functions are special, overflow, underflow or saturate. The most telling come first. */
static long double landmark(const Format *format, int index) {
    long double largest = format_largest(format), least = format_ulp(format, 0);
    long double normal = scalbnl(1, 1 - format->max_exponent), whole = 1 / format_ulp(format, 1);
    const long double landmarks[LANDMARK_COUNT] = {0,
                                                   1,
                                                   INFINITY,
                                                   NAN,
                                                   largest,
                                                   least,
                                                   2,
                                                   0.5L,
                                                   normal,
                                                   3,
                                                   0.25L,
                                                   10,
                                                   M_PI / 4,
                                                   M_PI / 2,
                                                   M_PI,
                                                   M_SQRT2,
                                                   M_SQRT1_2,
                                                   M_LN2,
                                                   whole,
                                                   2 * whole,
                                                   1 / whole,
                                                   sqrtl(largest),
                                                   sqrtl(normal),
                                                   logl(largest),
                                                   logl(largest * 2),
                                                   logl(least),
                                                   logl(normal),
                                                   logl(whole),
                                                   log2l(largest),
                                                   log2l(least),
                                                   sqrtl(-logl(least)),
                                                   sqrtl(-2 * logl(least))};
    return landmarks[index];
}

/* How many values each part takes, so that there are a few thousand combinations at most. */
static int edges_per_part(const Subject *subject) {
    static const int counts[] = {0, 2 * LANDMARK_COUNT, 2 * LANDMARK_COUNT, 12, 7, 0, 3};
    return counts[part_count(subject)];
}

int64_t edge_count(const Subject *subject) {
    return llround(pow(edges_per_part(subject), part_count(subject)));
}

static long double near(const Format *format, uint64_t *state, long double x) {
    int closeness = 1 + below(state, format->precision + 3);
    return x + x * either_sign(state, scalbnl(uniform(state, 1), -closeness));
}

/* About the closest that a number of this exponent comes to a multiple of pi/2. The continued
 * fraction of its last place, counted in right angles, finds it. */
static long double closest_to_right_angle(const Format *format, int exponent) {
    int last_place = exponent + 1 - format->precision;
    MPFR_DECL_INIT(right_angles, 1300);
    MPFR_DECL_INIT(rest, 200);
    mpfr_const_pi(right_angles, MPFR_RNDN);
    mpfr_ui_div(right_angles, 2, right_angles, MPFR_RNDN);
    mpfr_mul_2si(right_angles, right_angles, last_place, MPFR_RNDN);
    mpfr_frac(rest, right_angles, MPFR_RNDN);
    for (long double earlier = 0, denominator = 1;;) {
        mpfr_ui_div(rest, 1, rest, MPFR_RNDN);
        long double next = earlier + denominator * floor(mpfr_get_d(rest, MPFR_RNDZ));
        if (next >= scalbnl(1, format->precision))
            return scalbnl(denominator, last_place);
        mpfr_frac(rest, rest, MPFR_RNDN);
        earlier = denominator;
        denominator = next;
    }
}

typedef enum Kind {
    UP_TO_1,
    UP_TO_4,
    UP_TO_30,
    UP_TO_OVERFLOW,
    MODERATE_EXPONENT,
    ANY_BITS,
    SUBNORMAL,
    NEAR_1,
    NEAR_LANDMARK,
    NEAR_RIGHT_ANGLES,
    HALVES,
    PERFECT_POWER,
    KIND_COUNT
} Kind;

static long double draw_size(const Format *format, uint64_t *state, Kind kind) {
    switch (kind) {
    case UP_TO_1:
        return uniform(state, 1);
    case UP_TO_4:
        return uniform(state, 4);
    case UP_TO_30:
        return uniform(state, 30);
    case UP_TO_OVERFLOW:
        return uniform(state, format->max_exponent + format->precision + 2);
    case MODERATE_EXPONENT:
        return scalbnl(1 + uniform(state, 1), below(state, 60) - 30);
    case ANY_BITS:
        return format_decode(format, random_bits(state));
    case SUBNORMAL:
        return scalbnl(uniform(state, 8), -format->max_exponent - below(state, format->precision));
    case NEAR_1:
        return near(format, state, 1);
    case NEAR_LANDMARK:
        return near(format, state, landmark(format, below(state, LANDMARK_COUNT)));
    case NEAR_RIGHT_ANGLES:
        if (below(state, 8) == 0)
            return closest_to_right_angle(format, below(state, format->max_exponent + 1));
        return acosl(0) * ceill(uniform(state, scalbnl(1, below(state, format->precision))));
    case HALVES:
        return below(state, 1 << below(state, 12)) / 2.0L;
    default: {
        int base = 2 + below(state, 1 << below(state, format->precision / 3 + 1));
        long double power = powl(below(state, 8) ? base : 10, below(state, 1 << below(state, 6)));
        return scalbnl(power, below(state, 2) ? 0 : 6 * (below(state, 41) - 20));
    }
    }
}

static long double draw(const Format *format, uint64_t *state, Kind kind) {
    return either_sign(state, draw_size(format, state, kind));
}

/* Sometimes ties the second of two numbers to the first, where results cancel or are exact. */
static void relate(const Format *format, uint64_t *state, long double *x, long double *y) {
    switch (below(state, 16)) {
    case 0:
        *y = either_sign(state, near(format, state, *x));
        break;
    case 1: /* on the unit circle */
        *x = draw(format, state, UP_TO_1);
        *y = either_sign(state, sqrtl(1 - *x * *x));
        break;
    case 2: /* x^y anywhere from underflow to overflow */
        *x = fabsl(format_round(format, *x));
        *y = draw(format, state, UP_TO_OVERFLOW) / log2l(*x);
        break;
    case 3: { /* the legs of a Pythagorean triple */
        int limit = 1 << (format->precision / 2);
        long double m = below(state, limit), n = below(state, limit);
        int scale = below(state, 2 * format->max_exponent) - format->max_exponent;
        *x = scalbnl(m * m - n * n, scale - format->precision);
        *y = scalbnl(2 * m * n, scale - format->precision);
        break;
    }
    default:
        break;
    }
}

static void draw_parts(const Subject *subject, uint64_t *state, long double *parts) {
    const Format *format = subject->format;
    Kind shared = (Kind)below(state, KIND_COUNT);
    bool alike = below(state, 2);
    for (int i = 0; i < part_count(subject); i++)
        parts[i] = draw(format, state, alike ? shared : (Kind)below(state, KIND_COUNT));
    if (part_count(subject) > 1)
        relate(format, state, &parts[0], &parts[1]);
    if (part_count(subject) == 3 && below(state, 4) == 0)
        parts[2] = near(format, state, -parts[0] * parts[1]);
}

Input sample(const Subject *subject, uint64_t seed, int64_t index) {
    long double parts[6] = {0};
    if (index < edge_count(subject)) {
        for (int i = 0; i < part_count(subject); i++, index /= edges_per_part(subject)) {
            int edge = (int)(index % edges_per_part(subject));
            long double size = landmark(subject->format, edge / 2);
            parts[i] = edge % 2 ? -size : size;
        }
    } else {
        uint64_t state = random_bits(&seed) + (uint64_t)index;
        state = random_bits(&state);
        draw_parts(subject, &state, parts);
    }
    Input input;
    for (int i = 0; i < COUNT_OF(parts); i++)
        input.parts[i] = format_round(subject->format, parts[i]);
    return input;
}
