/* The number formats of the machine, and arithmetic as it does it where C leaves the result open. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Named as in the instructions' mnemonics. */
typedef uint16_t u16;
typedef int16_t i16;
typedef uint32_t u32;
typedef int32_t i32;
typedef uint64_t u64;
typedef int64_t i64;
typedef double f16; /* wide enough to round only once, when it is stored */
typedef float f32;
typedef double f64;
typedef uint32_t none;
typedef uint32_t bit;

static inline float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

double half_from_bits(uint16_t bits);
uint16_t half_bits(double value); /* to the nearest, ties to even */
uint16_t half_bits_toward_zero(double value);
uint16_t brain_bits(float value); /* bfloat16, to the nearest */

static inline bool any_nan(double a, double b, double c)
{
    return isnan(a) || isnan(b) || isnan(c);
}

static inline int64_t clamp_integer(int64_t value, int64_t lowest, int64_t highest)
{
    return value < lowest ? lowest : value > highest ? highest : value;
}

/* Truncates and saturates; NaN gives 0. */
static inline int64_t to_integer(double value, int64_t lowest, int64_t highest)
{
    return isnan(value) ? 0 : value <= (double)lowest ? lowest : value >= (double)highest ? highest : (int64_t)value;
}

/* These three give -1 where there is no such bit. */
static inline int lowest_one(uint64_t value)
{
    return value == 0 ? -1 : __builtin_ctzll(value);
}

static inline int leading_zeros(uint64_t value, int width)
{
    return value == 0 ? -1 : __builtin_clzll(value) - (64 - width);
}

static inline int leading_signs(int64_t value, int width)
{
    return leading_zeros(value < 0 ? ~value : value, width);
}

static inline uint64_t low_ones(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline int64_t sign_extend(uint64_t value, unsigned width)
{
    return width == 0 ? 0 : width >= 64 ? (int64_t)value : (int64_t)(value << (64 - width)) >> (64 - width);
}

uint64_t reverse_bits(uint64_t value, unsigned width);

/* Unlike fmin() and fmax(), these put -0 below +0. */
double real_minimum(double a, double b);
double real_maximum(double a, double b);
double real_median(double a, double b, double c);

/* The one bit of a v_cmp_class mask that the number belongs to. */
unsigned real_class(uint64_t bits, unsigned exponent_width, unsigned fraction_width);

double real_mantissa(double value);
int real_exponent(double value);
double real_fraction(double value, double below_one);
double sine_of_turns(double turns);

/* 53 bits of 2/pi, chosen and scaled for reducing `angle`: v_trig_preop_f64. */
double two_over_pi_segment(double angle, unsigned segment);

uint32_t permute_bytes(uint32_t high, uint32_t low, uint32_t selectors);

/* Over the `width`-bit elements of two words. */
int64_t dot_product(uint32_t a, uint32_t b, unsigned width, bool is_signed);
uint32_t sum_of_differences(uint32_t a, uint32_t b, unsigned width);
