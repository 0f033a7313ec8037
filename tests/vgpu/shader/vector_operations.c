/* Turns the tables of vector operations into loops over the lanes. All 64 are computed, active or not, which lets the
 * compiler use the host's vector instructions; so no expression may be undefined for any input. */
#include "tests/vgpu/shader/numbers.h"
#include "tests/vgpu/shader/vector.h"

#include <sys/param.h>

typedef struct {
    u32 value;
    bit carry;
} carry32;

typedef struct {
    u64 value;
    bit carry;
} carry64;

static inline u64 get_wide(const uint32_t *lane)
{
    return lane[0] | (u64)lane[WAVE_SIZE] << 32;
}

static inline void put_wide(uint32_t *lane, u64 value)
{
    lane[0] = (u32)value;
    lane[WAVE_SIZE] = value >> 32;
}

static inline void put_carry32(uint32_t *lane, carry32 sum)
{
    lane[0] = sum.value;
    lane[BIT_ROW * WAVE_SIZE] = sum.carry;
}

static inline void put_carry64(uint32_t *lane, carry64 sum)
{
    put_wide(lane, sum.value);
    lane[BIT_ROW * WAVE_SIZE] = sum.carry;
}

#define GET_none(lane) 0
#define GET_bit(lane) (*(lane))
#define GET_u16(lane) ((u16) * (lane))
#define GET_i16(lane) ((i16) * (lane))
#define GET_f16(lane) half_from_bits(*(lane))
#define GET_u32(lane) (*(lane))
#define GET_i32(lane) ((i32) * (lane))
#define GET_f32(lane) float_from_bits(*(lane))
#define GET_u64(lane) get_wide(lane)
#define GET_i64(lane) ((i64)get_wide(lane))
#define GET_f64(lane) double_from_bits(get_wide(lane))

#define PUT_bit(lane, value) ((lane)[BIT_ROW * WAVE_SIZE] = (value))
#define PUT_u16(lane, value) (*(lane) = (u16)(value))
#define PUT_i16 PUT_u16
#define PUT_f16(lane, value) (*(lane) = half_bits(value))
#define PUT_u32(lane, value) (*(lane) = (u32)(value))
#define PUT_i32 PUT_u32
#define PUT_f32(lane, value) (*(lane) = float_bits(value))
#define PUT_u64 put_wide
#define PUT_i64 put_wide
#define PUT_f64(lane, value) put_wide(lane, double_bits(value))
#define PUT_carry32 put_carry32
#define PUT_carry64 put_carry64

/* The low bits of a comparison's opcode say for which outcomes it is true: less, equal, greater and unordered. */
#define INTEGERS_COMPARE(a, b, outcomes) ((((a) < (b) ? 1U : (a) == (b) ? 2U : 4U) & (outcomes)) != 0)
#define REALS_COMPARE(a, b, outcomes) ((((a) < (b) ? 1U : (a) == (b) ? 2U : (a) > (b) ? 4U : 8U) & (outcomes)) != 0)

#define saturate_u16(value) clamp_integer(value, 0, UINT16_MAX)
#define saturate_i16(value) clamp_integer(value, INT16_MIN, INT16_MAX)
#define saturate_u32(value) clamp_integer(value, 0, UINT32_MAX)
#define saturate_i32(value) clamp_integer(value, INT32_MIN, INT32_MAX)

static inline carry32 add_with_carry(u32 a, u32 b, bit carry)
{
    const u32 sum = a + b + carry;
    return (carry32){sum, ((a & b) | ((a | b) & ~sum)) >> 31};
}

static inline carry32 subtract_with_borrow(u32 a, u32 b, bit borrow)
{
    const carry32 sum = add_with_carry(a, ~b, borrow ^ 1);
    return (carry32){sum.value, sum.carry ^ 1};
}

static inline carry64 add_wide(u64 a, u64 b)
{
    return (carry64){a + b, a + b < a};
}

/* The carry is bit 64 of the exact sum, that is, its sign. */
static inline carry64 add_wide_signed(i64 a, i64 b)
{
    const carry64 sum = add_wide(a, b);
    return (carry64){sum.value, sum.carry ^ (a < 0) ^ (b < 0)};
}

static inline u32 pack(u16 low, u16 high)
{
    return low | (u32)high << 16;
}

/* Bit 4a + 2b + c of the table is the result for those three bits. */
static inline u32 look_up_bits(u32 table, u32 a, u32 b, u32 c)
{
    u32 result = 0;
    for (unsigned row = 0; row < 8; row++)
        result |= -(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

static inline u16 shift_into_bytes(i32 low, i32 high, u32 shift, i64 lowest)
{
    return (uint8_t)clamp_integer(low >> (shift & 31), lowest, lowest + UINT8_MAX) |
           (uint8_t)clamp_integer(high >> (shift & 31), lowest, lowest + UINT8_MAX) << 8;
}

static f16 rounded_to_half(f64 value)
{
    return half_from_bits(half_bits(value));
}

static f64 dot_product_of_halves(u32 a, u32 b)
{
    return half_from_bits(a) * half_from_bits(b) + half_from_bits(a >> 16) * half_from_bits(b >> 16);
}

#define OPERATION(opcode, architectures, name, result_type, a_type, b_type, c_type, form, expression)                  \
    static void name(uint32_t *restrict result, const uint32_t *restrict first, const uint32_t *restrict second,       \
                     const uint32_t *restrict third, int32_t immediate)                                                \
    {                                                                                                                  \
        for (size_t lane = 0; lane < WAVE_SIZE; lane++) {                                                              \
            const a_type a = GET_##a_type(first + lane);                                                               \
            const b_type b = GET_##b_type(second + lane);                                                              \
            const c_type c = GET_##c_type(third + lane);                                                               \
            (void)a, (void)b, (void)c, (void)second, (void)third, (void)immediate;                                     \
            PUT_##result_type(result + lane, expression);                                                              \
        }                                                                                                              \
    }
#include "tests/vgpu/shader/integer_operations.inc"
#include "tests/vgpu/shader/real_operations.inc"
#undef OPERATION

static const struct vector_operation operations[] = {
#define OPERATION(opcode, architectures, name, result_type, a_type, b_type, c_type, form, expression)                  \
    {#name, opcode, architectures, TYPE_##result_type, {TYPE_##a_type, TYPE_##b_type, TYPE_##c_type}, form, name},
#include "tests/vgpu/shader/integer_operations.inc"
#include "tests/vgpu/shader/real_operations.inc"
#undef OPERATION
};

const struct vector_operation *vector_find(unsigned opcode, enum shader_architecture architecture, bool saturating)
{
    for (const struct vector_operation *operation = operations; operation < operations + LENGTH(operations);
         operation++)
        if (operation->opcode == opcode && operation->architectures >> architecture & 1 &&
            (operation->form == SATURATES) == saturating)
            return operation;
    return NULL;
}
