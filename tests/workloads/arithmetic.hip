// Evaluates the same expressions on the GPU and on the host, for awkward and for random inputs, and compares them.
// Variant unoptimised: -O0 gfx908 gfx950
#include "tests/workloads/checked.h"

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <random>

typedef uint32_t u32;
typedef int32_t i32;
typedef uint64_t u64;
typedef int64_t i64;
typedef uint16_t u16x2 __attribute__((ext_vector_type(2)));
typedef int16_t i16x2 __attribute__((ext_vector_type(2)));
typedef float f32x2 __attribute__((ext_vector_type(2)));

// The host has no half precision of its own, so it computes in single, and the tolerance covers the difference.
#ifdef __HIP_DEVICE_COMPILE__
typedef _Float16 f16;
#else
typedef float f16;
#endif
typedef f16 f16x2 __attribute__((ext_vector_type(2)));

constexpr int INPUTS = 500; // leaves the last wave partly filled
constexpr double EXACT = 0, F64 = 1e-14, F32 = 1e-6, F16 = 3e-3;

struct Input {
    u32 a, b, c;
    u64 A, B;
    float x, y;  // anything, infinities and NaN included
    double X, Y; // likewise
    float p, q;  // from 0.5 to 4, exact in half precision
};

template <typename To, typename From> __host__ __device__ To bits(From from)
{
    return __builtin_bit_cast(To, from);
}

template <typename T> __host__ __device__ T least(T a, T b)
{
    return a < b ? a : b;
}

template <typename T> __host__ __device__ T most(T a, T b)
{
    return a > b ? a : b;
}

template <typename T> __host__ __device__ u32 relations(T a, T b)
{
    return (a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | !(a > b) << 4 | (a >= b) << 5;
}

template <typename T> __host__ __device__ u32 classes(T x)
{
    return !!__builtin_isnan(x) | !!__builtin_isinf(x) << 1 | !!__builtin_isnormal(x) << 2 |
           !!__builtin_signbit(x) << 3;
}

template <typename Pair> __host__ __device__ double weigh(Pair pair)
{
    return double(pair.x) + 3 * double(pair.y);
}

// What gfx950 has instructions for.
__host__ __device__ float through_bfloat(float x)
{
#ifdef __gfx950__
    return __bf16(x);
#else
    int exponent;
    frexpf(x, &exponent);
    const double unit = ldexp(1.0, most(exponent, FLT_MIN_EXP) - 8);
    return __builtin_isfinite(x) ? float(rint(x / unit) * unit) : x;
#endif
}

__host__ __device__ float span_unless_nan(float x, float y, float z)
{
#ifdef __gfx950__
    return __builtin_elementwise_maximum(__builtin_elementwise_maximum(x, y), z) -
           __builtin_elementwise_minimum(__builtin_elementwise_minimum(x, y), z) / 2;
#else
    return x != x || y != y ? NAN : most(most(x, y), z) - least(least(x, y), z) / 2;
#endif
}

__host__ __device__ u32 saturated_bytes(i32 a, i32 b, u32 shift)
{
#ifdef __gfx950__
    return __builtin_amdgcn_ashr_pk_i8_i32(a, b, shift) << 16 | __builtin_amdgcn_ashr_pk_u8_i32(a, b, shift);
#else
    const auto byte = [shift](i32 value, i32 lowest) {
        return u32(least(most(value >> shift, lowest), lowest + 255) & 255);
    };
    return byte(b, -128) << 24 | byte(a, -128) << 16 | byte(b, 0) << 8 | byte(a, 0);
#endif
}

// clang-format off
#define INTEGER_CASES(CASE) \
    CASE(a + b - c) CASE(a * b + c) CASE(a / (b | 1)) CASE(a % (b | 1)) CASE(i32(a) / i32(b >> 9 | 2)) \
    CASE(i32(a) % i32(b << 1 | 2)) CASE(a / 7 + i32(b) / 9) CASE(u64(a) * b + A) CASE(i64(i32(a)) * i32(b) + B) \
    CASE(A + B) CASE(A - B) CASE(A * B) CASE(A / (B >> (a & 63) | 1)) CASE(i64(A) % i64(B << 1 | 2)) \
    CASE(A << (a & 63)) CASE(A >> (a & 63)) CASE(i64(A) >> (a & 63)) CASE(a << (b & 31) | c) CASE(i32(a) >> (b & 31)) \
    CASE((a & b) | (~a & c)) CASE(~(a ^ b)) CASE((a ^ b) + c) CASE((a + b) << 3) CASE(a >> 5 & 0x7ff) \
    CASE(i32(a << 7) >> 20) CASE(((1U << (a & 31)) - 1) << (b & 31)) CASE((a & 0xffffff) * (b & 0xffffff) + c) \
    CASE(i64(i32(a << 8) >> 8) * (i32(b << 8) >> 8)) CASE(__builtin_rotateleft32(a, b)) CASE(__builtin_bswap64(A)) \
    CASE(__builtin_bitreverse32(a)) CASE(__builtin_popcountll(A)) CASE(a ? __builtin_clz(a) : -1) \
    CASE(A ? __builtin_ctzll(A) : -1) CASE(least(least(a, b), c)) CASE(most<i32>(most<i32>(a, b), c)) \
    CASE(least<i32>(most<i32>(a, -99), 999)) CASE(least<i64>(A, B)) CASE(most(a, b) - least(a, b) + c) \
    CASE(a + b < a ? ~0U : a + b) CASE(a > b ? a - b : 0) CASE(least<i64>(most<i64>(i64(i32(a)) + i32(b), INT32_MIN), INT32_MAX)) \
    CASE((a | ~b) ^ c) CASE((a & b) | (b & c) | (a & c)) CASE(uint16_t((a >> 16 & ~b) ^ c)) CASE(saturated_bytes(a, b, c & 31)) \
    CASE(relations(a, b)) CASE(relations<i32>(a, b)) CASE(relations(A, B)) CASE(relations<i64>(A, B)) \
    CASE(relations<int16_t>(a, b >> 16)) CASE(relations<uint8_t>(a >> 8, b)) CASE(int8_t(a >> 8) * int16_t(b >> 16)) \
    CASE(uint16_t(a * b + c)) CASE(uint8_t(a) / (uint8_t(b) | 1)) CASE((uint8_t(a + b) << 8) | (uint8_t(a - c) << 24)) \
    CASE(bits<u32>(bits<u16x2>(a) * bits<u16x2>(b) + bits<u16x2>(c).yx)) CASE(bits<u32>(bits<u16x2>(a) - bits<u16x2>(b))) \
    CASE(bits<u32>(bits<i16x2>(a) >> (bits<i16x2>(b) & int16_t(15)))) \
    CASE(relations(x, y)) CASE(relations(X, Y)) CASE(relations<f16>(p, q)) CASE(classes(x)) CASE(classes(X)) \
    CASE(i32(p * -1e8F)) CASE(u32(p * 1e9F)) CASE(i32(p * -1e8)) CASE(i64(p * -1e17)) CASE(u64(p * 1e17F)) CASE(int16_t(f16(p)))

#define REAL_CASES(CASE) \
    CASE(EXACT, x + y) CASE(EXACT, -x - fabsf(y)) CASE(EXACT, x * y) CASE(EXACT, x / y) CASE(EXACT, fmaf(x, y, p)) \
    CASE(EXACT, X + Y) CASE(EXACT, -X - fabs(Y)) CASE(EXACT, X * Y) CASE(EXACT, X / Y) CASE(EXACT, fma(X, -Y, 0.5)) \
    CASE(EXACT, fminf(x, y)) CASE(EXACT, fmax(X, Y)) CASE(EXACT, fminf(fmaxf(x * p, 0), 1)) CASE(EXACT, copysign(p, X)) \
    CASE(EXACT, floorf(x)) CASE(EXACT, ceil(X)) CASE(EXACT, truncf(x)) CASE(EXACT, rint(X)) CASE(EXACT, roundf(x)) \
    CASE(EXACT, float(X)) CASE(EXACT, float(a)) CASE(EXACT, float(i32(a))) CASE(EXACT, float(i64(A))) CASE(EXACT, double(A)) \
    CASE(EXACT, float(a >> 16 & 255)) CASE(EXACT, ldexpf(x, a % 64)) CASE(EXACT, ldexp(X, -i32(a % 64))) \
    CASE(EXACT, fmodf(p * 100, q)) CASE(EXACT, fmod(p * 1e6, double(q))) CASE(EXACT, weigh(f32x2{p, q} * f32x2{q, 3} + f32x2{-q, p})) \
    CASE(EXACT, through_bfloat(x)) CASE(EXACT, span_unless_nan(x, y, p)) \
    CASE(F32, sqrtf(x)) CASE(F32, expf(p * q)) CASE(F32, logf(x)) CASE(F32, sinf(x)) CASE(F32, powf(p, q)) CASE(F32, tanhf(x)) \
    CASE(F64, sqrt(X)) CASE(F64, exp(double(p * q))) CASE(F64, log(X)) CASE(F64, cos(X)) CASE(F64, atan2(double(p), -double(q))) \
    CASE(F16, f16(p) * f16(q) + f16(p)) CASE(F16, f16(p) / f16(q)) CASE(F16, f16(p) - f16(q)) CASE(F16, f16(p * 1000.1F)) \
    CASE(F16, weigh(f16x2{f16(p), f16(q)} * f16x2{f16(q), 2} + f16x2{1, f16(p)})) CASE(F16, fmaf(f16(p * 3), f16(q * 3), q))
// clang-format on

#define INTEGER_NAME(...) #__VA_ARGS__,
#define REAL_NAME(tolerance, ...) #__VA_ARGS__,
#define TOLERANCE(tolerance, ...) tolerance,
static const char *const integer_names[] = {INTEGER_CASES(INTEGER_NAME)};
static const char *const real_names[] = {REAL_CASES(REAL_NAME)};
static const double tolerances[] = {REAL_CASES(TOLERANCE)};

struct Output {
    u64 integers[sizeof integer_names / sizeof *integer_names];
    double reals[sizeof real_names / sizeof *real_names];
};

#define INTEGER_VALUE(...) *integer++ = u64(__VA_ARGS__);
#define REAL_VALUE(tolerance, ...) *real++ = double(__VA_ARGS__);

__host__ __device__ inline void evaluate_integers(const Input &input, u64 *integer)
{
    const auto [a, b, c, A, B, x, y, X, Y, p, q] = input;
    INTEGER_CASES(INTEGER_VALUE)
}

__host__ __device__ inline void evaluate_reals(const Input &input, double *real)
{
    const auto [a, b, c, A, B, x, y, X, Y, p, q] = input;
    REAL_CASES(REAL_VALUE)
}

__global__ void inLanes(const Input *inputs, Output *outputs)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id < INPUTS) {
        evaluate_integers(inputs[id], outputs[id].integers);
        evaluate_reals(inputs[id], outputs[id].reals);
    }
}

// All lanes have the same input here, so the compiler uses the scalar unit.
__global__ void inScalars(const Input *__restrict__ inputs, Output *__restrict__ outputs)
{
    evaluate_integers(inputs[blockIdx.x], outputs[blockIdx.x].integers);
}

template <typename T, size_t COUNT> static T pick(std::mt19937_64 &random, const T (&awkward)[COUNT], T ordinary)
{
    return random() % 3 == 0 ? awkward[random() % COUNT] : ordinary;
}

static Input make_input(std::mt19937_64 &random)
{
    static const u32 words[] = {0, 1, 31, 0xffff, 0x7fffffff, 0x80000000, 0xfffffffe, 0xffffffff};
    static const u64 longs[] = {0, 1, 0xffffffff, 1ULL << 32, INT64_MAX, 1ULL << 63, UINT64_MAX};
    static const float floats[] = {0, -0.0F, 1, -2.5F, FLT_MIN / 8, FLT_MAX, INFINITY, -INFINITY, NAN};
    static const double doubles[] = {0, -0.0, 1, -2.5, DBL_MIN / 8, DBL_MAX, 1e22, 1e200, -INFINITY, NAN};
    const auto word = [&] { return pick(random, words, u32(random())); };
    const auto real = [&] { return std::ldexp(double(i64(random())), int(random() % 60) - 90); };
    const auto tame = [&] { return float(32 + random() % 224) / 64; };
    return {word(),
            word(),
            word(),
            pick(random, longs, u64(random())),
            pick(random, longs, u64(random())),
            pick(random, floats, float(real())),
            pick(random, floats, float(real())),
            pick(random, doubles, real()),
            pick(random, doubles, real()),
            tame(),
            tame()};
}

static bool is_close(double value, double expected, double tolerance)
{
    return value == expected || (std::isnan(value) && std::isnan(expected)) ||
           (std::isfinite(expected) && std::fabs(value - expected) <= tolerance * std::fabs(expected));
}

static int count_differences(int id, const Input &input, const Output &in_lanes, const Output &in_scalars)
{
    Output expected;
    evaluate_integers(input, expected.integers);
    evaluate_reals(input, expected.reals);
    int differences = 0;
    for (size_t i = 0; i < sizeof integer_names / sizeof *integer_names; i++) {
        if (in_lanes.integers[i] != expected.integers[i] || in_scalars.integers[i] != expected.integers[i]) {
            std::printf("input %d: %s is %lx in lanes and %lx in scalars, not %lx\n", id, integer_names[i],
                        in_lanes.integers[i], in_scalars.integers[i], expected.integers[i]);
            differences++;
        }
    }
    for (size_t i = 0; i < sizeof real_names / sizeof *real_names; i++) {
        if (!is_close(in_lanes.reals[i], expected.reals[i], tolerances[i])) {
            std::printf("input %d: %s is %a, not %a\n", id, real_names[i], in_lanes.reals[i], expected.reals[i]);
            differences++;
        }
    }
    return differences;
}

int main()
{
    constexpr int GROUP_SIZE = 128;
    std::mt19937_64 random(1);
    Mirrored<Input> inputs(INPUTS);
    Mirrored<Output> in_lanes(INPUTS), in_scalars(INPUTS);
    for (int id = 0; id < INPUTS; id++)
        inputs[id] = make_input(random);
    inputs.upload();
    inLanes<<<(INPUTS + GROUP_SIZE - 1) / GROUP_SIZE, GROUP_SIZE>>>(inputs.device, in_lanes.device);
    inScalars<<<INPUTS, 1>>>(inputs.device, in_scalars.device);
    in_lanes.download();
    in_scalars.download();

    int differences = 0;
    for (int id = 0; id < INPUTS; id++)
        differences += count_differences(id, inputs[id], in_lanes[id], in_scalars[id]);
    std::printf("arithmetic: %d differences\n", differences);
    return differences == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
