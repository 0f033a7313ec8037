/* OpenCL C that needs no header and no device library. There is a kernel for each roof, named after it, which runs in
 * workgroups of 256. Each work-item writes two words: its result, and the steps that it takes in a round. A step is a
 * load of 16 bytes or a multiply-add. Where the chip lacks the instruction, there are no steps. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define VECTOR(type, count) type __attribute__((ext_vector_type(count)))
typedef VECTOR(unsigned, 2) answer;
typedef VECTOR(unsigned, 4) quad;

#define KERNEL(name)                                                                                                   \
    __kernel void calibrate_##name(__global answer *out, __global quad *in, unsigned rounds, unsigned groups,          \
                                   unsigned mask)
#define SIZE 256
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define LANE __builtin_amdgcn_workitem_id_x()
#define ANSWER(result, steps) out[GROUP * SIZE + LANE] = (answer){result, steps}
#define UNROLLED(i, count) _Pragma("unroll") for (unsigned i = 0; i < (count); i++)
#define EACH_ROUND _Pragma("nounroll") for (unsigned round = 0; round < rounds; round++)
/* The compiler no longer knows the value, so it can neither work out the result nor merge equal chains. */
#define HIDE(value) __asm__ volatile("" : "+v"(value))

/* A tile is what a workgroup loads at once: 4 KiB. The words differ, so that nothing on the way can compress them. */
static quad pattern(unsigned tile, unsigned lane)
{
    return (tile * 0x9e3779b1u ^ tile >> 7) + (lane * 4 + (quad){0, 1, 2, 3}) * 0x85ebca6bu;
}

KERNEL(fill)
{
    in[(unsigned long)GROUP * SIZE + LANE] = pattern(GROUP, LANE);
}

/* Eight loads of each wave are in flight at once. */
#define READER(name, tile)                                                                                             \
    KERNEL(name)                                                                                                       \
    {                                                                                                                  \
        unsigned sum = 0;                                                                                              \
        EACH_ROUND {                                                                                                   \
            quad words[8];                                                                                             \
            UNROLLED(i, 8) {                                                                                           \
                unsigned step = round * 8 + i;                                                                         \
                words[i] = (in + (unsigned long)(tile) * SIZE)[LANE];                                                  \
            }                                                                                                          \
            UNROLLED(i, 8) sum += words[i].x + words[i].y + words[i].z + words[i].w;                                   \
        }                                                                                                              \
        ANSWER(sum, 8);                                                                                                \
    }

/* No two workgroups load the same tile, so none finds in a nearer cache what another has brought there. */
READER(memory, GROUP + (step & mask) * groups)
READER(llc, GROUP + (step & mask) * groups)
/* All load the same tiles, since each XCC has an L2 of its own, but each in another order. */
READER(l2, (GROUP + step * (GROUP * 0x9e3779b1u >> 16 | 1)) & mask)
READER(l1, (GROUP + step * (GROUP * 0x9e3779b1u >> 16 | 1)) & mask)

/* Neighbours read neighbouring words, so no banks conflict. Each reads only what it wrote, and needs no barrier. */
KERNEL(lds)
{
    __local quad tiles[2 * SIZE];
    unsigned sum = 0, lane = LANE;
    UNROLLED(tile, 2) tiles[tile * SIZE + lane] = pattern(tile, lane);
    EACH_ROUND {
        quad words[8];
        UNROLLED(i, 8) {
            HIDE(lane);
            words[i] = tiles[i % 2 * SIZE + lane];
        }
        UNROLLED(i, 8) sum += words[i].x + words[i].y + words[i].z + words[i].w;
    }
    ANSWER(sum, 8);
}

/* From here on each multiply-add adds 1 * 1 to a sum, so the result is the number of those that were done. */
typedef VECTOR(float, 2) float_pair;
typedef VECTOR(half, 2) half_pair;
float_pair fma_floats(float_pair, float_pair, float_pair) __asm("llvm.fma.v2f32");
half_pair fma_halves(half_pair, half_pair, half_pair) __asm("llvm.fma.v2f16");

/* Eight chains that do not wait for each other. Pairs become packed or dual instructions on chips that have those. */
#define CHAINS(name, type, fma, width, count)                                                                          \
    KERNEL(name)                                                                                                       \
    {                                                                                                                  \
        type a = 1, b = 1, sums[8];                                                                                    \
        HIDE(a);                                                                                                       \
        HIDE(b);                                                                                                       \
        UNROLLED(i, 8) {                                                                                               \
            sums[i] = 0;                                                                                               \
            HIDE(sums[i]);                                                                                             \
        }                                                                                                              \
        EACH_ROUND UNROLLED(i, 64) sums[i % 8] = fma(a, b, sums[i % 8]);                                               \
        unsigned result = 0;                                                                                           \
        UNROLLED(i, 8) result += count;                                                                                \
        ANSWER(result, 64 * width);                                                                                    \
    }

CHAINS(fp64, double, __builtin_fma, 1, (unsigned)sums[i])
CHAINS(fp32, float_pair, fma_floats, 2, (unsigned)sums[i].x + (unsigned)sums[i].y)
CHAINS(fp16, half_pair, fma_halves, 2, (unsigned)sums[i].x + (unsigned)sums[i].y)

/* Four chains of an instruction that adds `depth` products to each of a work-item's `width` sums. `ones` is 64 bits of
 * the factors, all of whose elements are 1. */
#define MATRIX(name, sum_type, width, depth, factor_type, ones, instruction)                                           \
    KERNEL(matrix_##name)                                                                                              \
    {                                                                                                                  \
        typedef factor_type factors;                                                                                   \
        typedef VECTOR(sum_type, width) accumulators;                                                                  \
        union {                                                                                                        \
            unsigned words[8];                                                                                         \
            factors value;                                                                                             \
        } factor;                                                                                                      \
        UNROLLED(i, sizeof factor.value / 4) {                                                                         \
            unsigned word = (unsigned long)(ones) >> i % 2 * 32;                                                       \
            HIDE(word);                                                                                                \
            factor.words[i] = word;                                                                                    \
        }                                                                                                              \
        const factors a = factor.value;                                                                                \
        accumulators sums[4];                                                                                          \
        UNROLLED(i, 4) {                                                                                               \
            sum_type zero = 0;                                                                                         \
            HIDE(zero);                                                                                                \
            sums[i] = zero;                                                                                            \
        }                                                                                                              \
        EACH_ROUND UNROLLED(i, 8) {                                                                                    \
            const accumulators c = sums[i % 4];                                                                        \
            sums[i % 4] = instruction;                                                                                 \
        }                                                                                                              \
        unsigned result = 0;                                                                                           \
        UNROLLED(i, 4) UNROLLED(j, width) result += (unsigned)sums[i][j];                                              \
        ANSWER(result, 8 * width * depth);                                                                             \
    }
#define LACKING(name)                                                                                                  \
    KERNEL(matrix_##name)                                                                                              \
    {                                                                                                                  \
        ANSWER(0, 0);                                                                                                  \
    }

#define FP64_ONES 0x3ff0000000000000
#define FP32_ONES 0x3f8000003f800000
#define FP16_ONES 0x3c003c003c003c00
#define BF16_ONES 0x3f803f803f803f80
#define FP8_ONES 0x3838383838383838
#define FP8_FNUZ_ONES 0x4040404040404040 /* MI300's FP8 has another bias */
#define FP4_ONES 0x2222222222222222
#define INT8_ONES 0x0101010101010101

#define MFMA(shape) __builtin_amdgcn_mfma_##shape(a, a, c, 0, 0, 0)
#define MFMA_OF_FORMAT(format) __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(a, a, c, format, format, 0, 0, 0, 0)
#define WMMA(shape) __builtin_amdgcn_wmma_##shape(a, a, c)
#define INTEGER_WMMA(shape) __builtin_amdgcn_wmma_##shape(1, a, 1, a, c, 0)

#if __gfx940__ || __gfx941__ || __gfx942__
#define MI300 1
#endif
#if __gfx1100__ || __gfx1101__ || __gfx1102__ || __gfx1103__ || __gfx1150__ || __gfx1151__ || __gfx1152__ || __gfx1153__
#define RDNA3 1
#endif
#if __gfx1200__ || __gfx1201__
#define RDNA4 1
#endif

#if __gfx90a__ || MI300 || __gfx950__
MATRIX(fp64, double, 4, 4, double, FP64_ONES, MFMA(f64_16x16x4f64))
#else
LACKING(fp64)
#endif

#if __gfx908__ || __gfx90a__ || MI300 || __gfx950__
MATRIX(fp32, float, 16, 2, float, FP32_ONES, MFMA(f32_32x32x2f32))
#else
LACKING(fp32)
#endif

#if __gfx908__
MATRIX(fp16, float, 16, 8, VECTOR(half, 4), FP16_ONES, MFMA(f32_32x32x8f16))
MATRIX(bf16, float, 16, 4, VECTOR(short, 2), BF16_ONES, MFMA(f32_32x32x4bf16))
MATRIX(int8, int, 16, 8, int, INT8_ONES, MFMA(i32_32x32x8i8))
LACKING(fp8)
#elif __gfx90a__
MATRIX(fp16, float, 16, 8, VECTOR(half, 4), FP16_ONES, MFMA(f32_32x32x8f16))
MATRIX(bf16, float, 16, 8, VECTOR(short, 4), BF16_ONES, MFMA(f32_32x32x8bf16_1k))
MATRIX(int8, int, 16, 8, int, INT8_ONES, MFMA(i32_32x32x8i8))
LACKING(fp8)
#elif MI300
MATRIX(fp16, float, 16, 8, VECTOR(half, 4), FP16_ONES, MFMA(f32_32x32x8f16))
MATRIX(bf16, float, 16, 8, VECTOR(short, 4), BF16_ONES, MFMA(f32_32x32x8bf16_1k))
MATRIX(int8, int, 16, 16, long, INT8_ONES, MFMA(i32_32x32x16_i8))
MATRIX(fp8, float, 16, 16, long, FP8_FNUZ_ONES, MFMA(f32_32x32x16_fp8_fp8))
#elif __gfx950__
MATRIX(fp16, float, 16, 16, VECTOR(half, 8), FP16_ONES, MFMA(f32_32x32x16_f16))
MATRIX(bf16, float, 16, 16, VECTOR(__bf16, 8), BF16_ONES, MFMA(f32_32x32x16_bf16))
MATRIX(int8, int, 16, 32, VECTOR(int, 4), INT8_ONES, MFMA(i32_32x32x32_i8))
MATRIX(fp8, float, 16, 64, VECTOR(int, 8), FP8_ONES, MFMA_OF_FORMAT(0))
#elif RDNA3
MATRIX(fp16, float, 8, 16, VECTOR(half, 16), FP16_ONES, WMMA(f32_16x16x16_f16_w32))
MATRIX(bf16, float, 8, 16, VECTOR(short, 16), BF16_ONES, WMMA(f32_16x16x16_bf16_w32))
MATRIX(int8, int, 8, 16, VECTOR(int, 4), INT8_ONES, INTEGER_WMMA(i32_16x16x16_iu8_w32))
LACKING(fp8)
#elif RDNA4
MATRIX(fp16, float, 8, 16, VECTOR(half, 8), FP16_ONES, WMMA(f32_16x16x16_f16_w32_gfx12))
MATRIX(bf16, float, 8, 16, VECTOR(short, 8), BF16_ONES, WMMA(f32_16x16x16_bf16_w32_gfx12))
MATRIX(int8, int, 8, 16, VECTOR(int, 2), INT8_ONES, INTEGER_WMMA(i32_16x16x16_iu8_w32_gfx12))
MATRIX(fp8, float, 8, 16, VECTOR(int, 2), FP8_ONES, WMMA(f32_16x16x16_fp8_fp8_w32_gfx12))
#else
LACKING(fp16)
LACKING(bf16)
LACKING(int8)
LACKING(fp8)
#endif

#if __gfx950__
MATRIX(fp4, float, 16, 64, VECTOR(int, 8), FP4_ONES, MFMA_OF_FORMAT(4))
#else
LACKING(fp4)
#endif
