#include "tests/vgpu/shader/numbers.h"

#include <float.h>
#include <stdlib.h>

enum {
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7c00,
    HALF_QUIET_NAN = 0x7e00,
    HALF_FRACTION_WIDTH = 10,
    HALF_LOWEST_EXPONENT = -14,
    HALF_HIGHEST_EXPONENT = 15,
};

double half_from_bits(uint16_t bits)
{
    const int biased = (bits & HALF_INFINITY) >> HALF_FRACTION_WIDTH;
    const unsigned fraction = bits & low_ones(HALF_FRACTION_WIDTH);
    double magnitude;
    if ((bits & HALF_INFINITY) == HALF_INFINITY)
        magnitude = fraction != 0 ? NAN : INFINITY;
    else if (biased == 0)
        magnitude = fraction * 0x1p-24;
    else
        magnitude = (fraction | 1U << HALF_FRACTION_WIDTH) * 0x1p-25 * (1U << biased);
    return bits & HALF_SIGN ? -magnitude : magnitude;
}

static uint16_t round_to_half(double value, double (*rounding)(double), uint16_t overflow)
{
    const uint16_t sign = signbit(value) ? HALF_SIGN : 0;
    if (!isfinite(value))
        return sign | (isnan(value) ? HALF_QUIET_NAN : HALF_INFINITY);
    const int exponent = fabs(value) < 0x1p-14 ? HALF_LOWEST_EXPONENT : ilogb(value);
    if (exponent > HALF_HIGHEST_EXPONENT)
        return sign | overflow;
    /* The leading one, and a carry out of the rounding, add to the exponent field. */
    const unsigned significand = (unsigned)rounding(ldexp(fabs(value), HALF_FRACTION_WIDTH - exponent));
    return sign | (((exponent - HALF_LOWEST_EXPONENT) << HALF_FRACTION_WIDTH) + significand);
}

uint16_t half_bits(double value)
{
    return round_to_half(value, rint, HALF_INFINITY);
}

uint16_t half_bits_toward_zero(double value)
{
    return round_to_half(value, trunc, HALF_INFINITY - 1);
}

uint16_t brain_bits(float value)
{
    const uint32_t bits = float_bits(isnan(value) ? NAN : value);
    return (bits + INT16_MAX + (bits >> 16 & 1)) >> 16;
}

uint64_t reverse_bits(uint64_t value, unsigned width)
{
    uint64_t reversed = 0;
    for (unsigned position = 0; position < width; position++)
        reversed = reversed << 1 | (value >> position & 1);
    return reversed;
}

double real_minimum(double a, double b)
{
    return isnan(b) || a < b || (a == b && signbit(a)) ? a : b;
}

double real_maximum(double a, double b)
{
    return isnan(b) || a > b || (a == b && !signbit(a)) ? a : b;
}

double real_median(double a, double b, double c)
{
    if (any_nan(a, b, c))
        return real_minimum(real_minimum(a, b), c);
    return real_maximum(real_minimum(a, b), real_minimum(real_maximum(a, b), c));
}

unsigned real_class(uint64_t bits, unsigned exponent_width, unsigned fraction_width)
{
    /* After the two kinds of NaN, the classes go from minus infinity up to plus infinity. */
    enum { SIGNALLING_NAN, QUIET_NAN, MINUS_ZERO = 5, PLUS_ZERO };
    enum { ZERO, SUBNORMAL, NORMAL, INFINITE };

    const uint64_t fraction = bits & low_ones(fraction_width);
    const uint64_t exponent = bits >> fraction_width & low_ones(exponent_width);
    const bool is_special = exponent == low_ones(exponent_width);
    if (is_special && fraction != 0)
        return 1U << (fraction >> (fraction_width - 1) ? QUIET_NAN : SIGNALLING_NAN);
    const unsigned size = is_special ? INFINITE : exponent != 0 ? NORMAL : fraction != 0 ? SUBNORMAL : ZERO;
    return 1U << (bits >> (exponent_width + fraction_width) & 1 ? MINUS_ZERO - size : PLUS_ZERO + size);
}

double real_mantissa(double value)
{
    int exponent;
    return frexp(value, &exponent);
}

int real_exponent(double value)
{
    return isfinite(value) && value != 0 ? ilogb(value) + 1 : 0;
}

double real_fraction(double value, double below_one)
{
    const double fraction = value - floor(value);
    return fraction > below_one ? below_one : fraction;
}

double sine_of_turns(double turns)
{
    return sin(2 * M_PI * remainder(turns, 1));
}

double two_over_pi_segment(double angle, unsigned segment)
{
    enum { LAST_UNSHIFTED_EXPONENT = 1077, FIRST_RESCALED_EXPONENT = 1968, RESCALING = 128, KNOWN_BITS = 1201 };
    static const uint64_t fraction[] = {0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
                                        0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
                                        0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
                                        0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
                                        0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

    const int exponent = (int)(double_bits(angle) >> (DBL_MANT_DIG - 1) & low_ones(64 - DBL_MANT_DIG));
    const int skipped =
        (int)segment * DBL_MANT_DIG + (exponent > LAST_UNSHIFTED_EXPONENT ? exponent - LAST_UNSHIFTED_EXPONENT : 0);
    uint64_t digits = 0;
    for (int position = skipped; position < skipped + DBL_MANT_DIG; position++)
        digits = digits << 1 | (position < KNOWN_BITS ? fraction[position / 64] >> (63 - position % 64) & 1 : 0);
    return ldexp((double)digits, (exponent >= FIRST_RESCALED_EXPONENT ? RESCALING : 0) - DBL_MANT_DIG - skipped);
}

uint32_t permute_bytes(uint32_t high, uint32_t low, uint32_t selectors)
{
    enum { FIRST_SIGN = 8, ZEROS = 12 };
    const uint64_t bytes = (uint64_t)high << 32 | low;
    uint32_t result = 0;
    for (unsigned shift = 0; shift < 32; shift += 8) {
        const unsigned selector = selectors >> shift & UINT8_MAX;
        uint32_t byte = selector == ZEROS ? 0 : UINT8_MAX;
        if (selector < FIRST_SIGN)
            byte = bytes >> (8 * selector) & UINT8_MAX;
        else if (selector < ZEROS)
            byte *= bytes >> (16 * (selector - FIRST_SIGN) + 15) & 1;
        result |= byte << shift;
    }
    return result;
}

static int64_t element(uint32_t word, unsigned shift, unsigned width, bool is_signed)
{
    return is_signed ? sign_extend(word >> shift, width) : (int64_t)(word >> shift & low_ones(width));
}

int64_t dot_product(uint32_t a, uint32_t b, unsigned width, bool is_signed)
{
    int64_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += width)
        sum += element(a, shift, width, is_signed) * element(b, shift, width, is_signed);
    return sum;
}

uint32_t sum_of_differences(uint32_t a, uint32_t b, unsigned width)
{
    uint32_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += width)
        sum += llabs(element(a, shift, width, false) - element(b, shift, width, false));
    return sum;
}
