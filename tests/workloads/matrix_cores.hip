// D = A B + 1 by one matrix instruction, checked against the host: matrix_cores SCENARIO...
// A scenario is named for its format and its M x N x K. It is wrong on a chip that lacks its instruction.
// Variant unoptimised: -O0 gfx908 gfx942
#include "tests/workloads/checked.h"
#include "tests/workloads/scenarios.h"

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

constexpr int WAVE = 64;

template <typename T, int COUNT> using Vector = T __attribute__((ext_vector_type(COUNT)));

// A bias of 0 stands for an integer.
struct Format {
    int width, fraction_width, bias;
};

constexpr Format I8{8, 0, 0}, F16{16, 10, 15}, BF16{16, 7, 127}, F32{32, 23, 127}, F64{64, 52, 1023};
constexpr Format FP8_FNUZ{8, 3, 8}, BF8_FNUZ{8, 2, 16}, FP8{8, 3, 7}, BF8{8, 2, 15};
constexpr Format FP6{6, 3, 1}, BF6{6, 2, 3}, FP4{4, 1, 1};

// All those formats hold these exactly, but for I8, which drops the halves. In FP6 and FP4 one half is subnormal.
constexpr double VALUES[] = {0, 0.5, -0.5, 1, -1, 1.5, -2, 3};

// A lane's shares of the matrices.
struct Lane {
    uint8_t a[32], b[32];
    double d[16];
};

template <typename Result, typename Factor, typename Multiply> __device__ void apply(Lane &lane, Multiply multiply)
{
    Factor a, b;
    __builtin_memcpy(&a, lane.a, sizeof a);
    __builtin_memcpy(&b, lane.b, sizeof b);
    const Result d = multiply(a, b, Result(1));
    for (size_t item = 0; item < sizeof d / sizeof d[0]; item++)
        lane.d[item] = d[item];
}

static uint64_t encode(double value, const Format &format)
{
    if (format.bias == 0 || value == 0)
        return int64_t(value);
    // The leading one of a normal number carries into the exponent.
    const int exponent = std::max(std::ilogb(value), 1 - format.bias);
    return uint64_t(value < 0) << (format.width - 1) |
           ((uint64_t(exponent + format.bias - 1) << format.fraction_width) +
            uint64_t(std::ldexp(std::fabs(value), format.fraction_width - exponent)));
}

// A, or the transpose of B. Lane `row + size * n` gets the n-th stretch of that row.
static std::vector<double> deal(Lane *lanes, uint8_t (Lane::*share)[32], const Format &format, int size, int depth)
{
    static std::mt19937 random(1);
    const int stretch = depth * size / WAVE;
    std::vector<double> factor;
    for (int row = 0; row < size; row++) {
        for (int k = 0; k < depth; k++) {
            const double value = VALUES[random() % std::size(VALUES)];
            factor.push_back(format.bias == 0 ? std::trunc(value) : value);
            uint8_t *bytes = lanes[row + size * (k / stretch)].*share;
            for (int bit = 0, place = k % stretch * format.width; bit < format.width; bit++, place++)
                bytes[place / 8] |= (encode(value, format) >> bit & 1) << place % 8;
        }
    }
    return factor;
}

static bool multiplies(void (*kernel)(Lane *), const Format &of_a, const Format &of_b, int size, int depth)
{
    Mirrored<Lane> lanes(WAVE);
    const std::vector<double> a = deal(lanes.host, &Lane::a, of_a, size, depth);
    const std::vector<double> b = deal(lanes.host, &Lane::b, of_b, size, depth);
    lanes.upload();
    kernel<<<1, WAVE>>>(lanes.device);
    lanes.download();

    // A column of D is dealt to WAVE / size lanes, four rows at a time, or one for doubles.
    const int run = of_a.width == 64 ? 1 : 4, sharers = WAVE / size;
    for (int row = 0; row < size; row++) {
        for (int column = 0; column < size; column++) {
            double expected = 1;
            for (int k = 0; k < depth; k++)
                expected += a[row * depth + k] * b[column * depth + k];
            if (lanes[row / run % sharers * size + column].d[row / run / sharers * run + row % run] != expected)
                return false;
        }
    }
    return true;
}

// Each of these keeps its arguments when the code for such a chip is compiled.
#ifdef __HIP_DEVICE_COMPILE__
#define ON_ALL(...) __VA_ARGS__
#else
#define ON_ALL(...)
#endif
#if defined(__gfx908__) || defined(__gfx90a__)
#define UP_TO_90A ON_ALL
#define FROM_940(...)
#else
#define UP_TO_90A(...)
#define FROM_940 ON_ALL
#endif
#ifdef __gfx908__
#define FROM_90A(...)
#else
#define FROM_90A ON_ALL
#endif
#ifdef __gfx942__
#define ON_942 ON_ALL
#else
#define ON_942(...)
#endif
#ifdef __gfx950__
#define ON_950 ON_ALL
#else
#define ON_950(...)
#endif

using Words = Vector<int, 8>;
using Shorts2 = Vector<short, 2>;
using Shorts4 = Vector<short, 4>;
using Floats2 = Vector<float, 2>;
#ifdef __HIP_DEVICE_COMPILE__
using Halves4 = Vector<_Float16, 4>;
using Halves8 = Vector<_Float16, 8>;
#endif
ON_950(using Brains8 = Vector<__bf16, 8>; using Words4 = Vector<int, 4>;)

// clang-format off
#define PLAIN 0, 0, 0
// Without scales, of the two formats with these numbers.
#define UNSCALED(a, b) a, b, 0, 0, 0, 0

// CASE(format, size, depth, chips, format of A, of B, type of a lane's factor, of an element of D, builtin, options)
#define CASES(CASE) \
    CASE(f32, 16, 4, ON_ALL, F32, F32, float, float, f32_16x16x4f32, PLAIN) \
    CASE(f32, 32, 2, ON_ALL, F32, F32, float, float, f32_32x32x2f32, PLAIN) \
    CASE(f16, 16, 16, ON_ALL, F16, F16, Halves4, float, f32_16x16x16f16, PLAIN) \
    CASE(f16, 32, 8, ON_ALL, F16, F16, Halves4, float, f32_32x32x8f16, PLAIN) \
    CASE(i8, 16, 16, UP_TO_90A, I8, I8, int, int, i32_16x16x16i8, PLAIN) \
    CASE(bf16, 32, 4, UP_TO_90A, BF16, BF16, Shorts2, float, f32_32x32x4bf16, PLAIN) \
    CASE(bf16, 16, 16, FROM_90A, BF16, BF16, Shorts4, float, f32_16x16x16bf16_1k, PLAIN) \
    CASE(f64, 16, 4, FROM_90A, F64, F64, double, double, f64_16x16x4f64, PLAIN) \
    CASE(i8, 32, 16, FROM_940, I8, I8, long, int, i32_32x32x16_i8, PLAIN) \
    CASE(xf32, 16, 8, ON_942, F32, F32, Floats2, float, f32_16x16x8_xf32, PLAIN) \
    CASE(fp8fnuz, 16, 32, ON_942, FP8_FNUZ, BF8_FNUZ, long, float, f32_16x16x32_fp8_bf8, PLAIN) \
    CASE(fp8, 32, 16, ON_950, BF8, FP8, long, float, f32_32x32x16_bf8_fp8, PLAIN) \
    CASE(f16, 16, 32, ON_950, F16, F16, Halves8, float, f32_16x16x32_f16, PLAIN) \
    CASE(bf16, 32, 16, ON_950, BF16, BF16, Brains8, float, f32_32x32x16_bf16, PLAIN) \
    CASE(i8, 16, 64, ON_950, I8, I8, Words4, int, i32_16x16x64_i8, PLAIN) \
    CASE(fp8, 16, 128, ON_950, FP8, BF8, Words, float, scale_f32_16x16x128_f8f6f4, UNSCALED(0, 1)) \
    CASE(fp6, 16, 128, ON_950, FP6, BF6, Words, float, scale_f32_16x16x128_f8f6f4, UNSCALED(2, 3)) \
    CASE(fp4, 32, 64, ON_950, FP4, FP4, Words, float, scale_f32_32x32x64_f8f6f4, UNSCALED(4, 4))

#define KERNEL(format, size, depth, chips, of_a, of_b, Factor, Element, builtin, ...) \
    __global__ void format##_##size##x##size##x##depth(Lane *lanes) \
    { \
        chips(apply<Vector<Element, size * size / WAVE>, Factor>(lanes[threadIdx.x], [](auto a, auto b, auto c) { \
            return __builtin_amdgcn_mfma_##builtin(a, b, c, __VA_ARGS__); \
        });) \
    }
#define SCENARIO(format, size, depth, chips, of_a, of_b, ...) \
    {#format "_" #size "x" #size "x" #depth, \
     [] { return multiplies(format##_##size##x##size##x##depth, of_a, of_b, size, depth); }},
// clang-format on

CASES(KERNEL)

static const Scenario scenarios[] = {CASES(SCENARIO)};

int main(int argc, char **argv)
{
    return run_scenarios(scenarios, argc, argv);
}
