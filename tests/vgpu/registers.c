#include "tests/vgpu/registers.h"

/* clang-format off */
const char *const block_names[BLOCK_COUNT] = {
    [MODEL_CPC] = "CPC", [MODEL_CPF] = "CPF", [MODEL_GDS] = "GDS", [MODEL_GRBM] = "GRBM", [MODEL_SPI] = "SPI",
    [MODEL_SQ] = "SQ", [MODEL_TA] = "TA", [MODEL_TCA] = "TCA", [MODEL_TCC] = "TCC", [MODEL_TCP] = "TCP",
    [MODEL_TD] = "TD", [BLOCK_GL1C] = "GL1C", [BLOCK_GL2A] = "GL2A", [BLOCK_GL2C] = "GL2C", [BLOCK_SQG] = "SQG",
};

#define GFX9 (1 << CHIP_GFX9)
#define GFX11 (1 << CHIP_GFX11)
#define GFX12 (1 << CHIP_GFX12)
#define EVERY (GFX9 | GFX11 | GFX12)
#define FROM(first, step) {(first), (first) + (step), (first) + 2 * (step), (first) + 3 * (step), \
    (first) + 4 * (step), (first) + 5 * (step), (first) + 6 * (step), (first) + 7 * (step)}

static const struct counter_block blocks[] = {
    /* generations, code, place, instances, slots, event mask, SELECT registers, LO registers, HI - LO */
    {EVERY,        MODEL_CPC,  IN_XCC,     1, 2, 0x3ff, {0xd809, 0xd803}, {0xd006, 0xd004}, 1},
    {EVERY,        MODEL_CPF,  IN_XCC,     1, 2, 0x3ff, {0xd807, 0xd805}, {0xd00a, 0xd008}, 1},
    {GFX9 | GFX11, MODEL_GDS,  IN_XCC,     1, 4, 0x3ff, FROM(0xda80, 1), FROM(0xd280, 2), 1},
    {EVERY,        MODEL_GRBM, IN_XCC,     1, 2, 0x03f, {0xd840, 0xd841}, {0xd040, 0xd043}, 1},
    {GFX9 | GFX11, MODEL_SPI,  IN_ENGINE,  1, 6, 0x3ff, {0xd980, 0xd981, 0xd982, 0xd983, 0xd988, 0xd989},
                                                        FROM(0xd181, 2), -1},
    {GFX12,        MODEL_SPI,  IN_ENGINE,  1, 6, 0x3ff, FROM(0xd980, 1), FROM(0xd181, 2), -1},
    {GFX9,         MODEL_SQ,   IN_ENGINE,  1, 8, 0x1ff, FROM(0xd9c0, 1), FROM(0xd1c0, 2), 1},
    {GFX11 | GFX12, MODEL_SQ,  IN_WGP,     1, 8, 0x1ff, FROM(0xd9c0, 2), FROM(0xd1c0, 2), 0},
    {GFX9,         MODEL_TA,   IN_ENGINE, 16, 2, 0x0ff, FROM(0xdac0, 2), FROM(0xd2c0, 2), 1},
    {GFX11,        MODEL_TA,   IN_ENGINE, 16, 2, 0x3ff, FROM(0xdac0, 2), FROM(0xd2c0, 2), 1},
    {GFX12,        MODEL_TA,   IN_WGP,     2, 2, 0x3ff, FROM(0xdac0, 2), FROM(0xd2c0, 2), 1},
    {GFX9,         MODEL_TCA,  IN_XCC,    32, 4, 0x3ff, {0xdb90, 0xdb92, 0xdb94, 0xdb95}, FROM(0xd390, 2), 1},
    {GFX9,         MODEL_TCC,  IN_XCC,     0, 4, 0x3ff, {0xdb80, 0xdb82, 0xdb84, 0xdb85}, FROM(0xd380, 2), 1},
    {GFX9,         MODEL_TCP,  IN_ENGINE, 16, 4, 0x3ff, {0xdb40, 0xdb42, 0xdb44, 0xdb45}, FROM(0xd340, 2), 1},
    {GFX11,        MODEL_TCP,  IN_ARRAY,  16, 4, 0x3ff, {0xdb40, 0xdb42, 0xdb44, 0xdb45}, FROM(0xd340, 2), 1},
    {GFX12,        MODEL_TCP,  IN_WGP,     2, 4, 0x3ff, {0xdb40, 0xdb42, 0xdb44, 0xdb45}, FROM(0xd340, 2), 1},
    {GFX9,         MODEL_TD,   IN_ENGINE, 16, 2, 0x0ff, FROM(0xdb00, 2), FROM(0xd300, 2), 1},
    {GFX12,        MODEL_TD,   IN_WGP,     2, 2, 0x3ff, FROM(0xdb00, 2), FROM(0xd300, 2), 1},
    {GFX11,        BLOCK_GL1C, IN_ARRAY,   4, 4, 0x3ff, {0xdba0, 0xdba2, 0xdba3, 0xdba4}, FROM(0xd3a0, 2), 1},
    {GFX12,        BLOCK_GL1C, IN_ARRAY,   4, 4, 0x3ff, FROM(0xdba0, 2), FROM(0xd3a0, 2), 1},
    {GFX11,        BLOCK_GL2A, IN_XCC,    32, 4, 0x3ff, {0xdb90, 0xdb92, 0xdb94, 0xdb95}, FROM(0xd390, 2), 1},
    {GFX12,        BLOCK_GL2A, IN_XCC,     4, 4, 0x3ff, FROM(0xdb90, 2), FROM(0xd390, 2), 1},
    {GFX11,        BLOCK_GL2C, IN_XCC,     0, 4, 0x3ff, {0xdb80, 0xdb82, 0xdb84, 0xdb85}, FROM(0xd380, 2), 1},
    {GFX12,        BLOCK_GL2C, IN_XCC,     0, 4, 0x3ff, FROM(0xdb80, 2), FROM(0xd380, 2), 1},
    {GFX12,        BLOCK_SQG,  IN_ENGINE,  1, 8, 0x1ff, FROM(0xd9d0, 1), FROM(0xd1e4, 2), 1},
};
/* clang-format on */

const struct counter_block *chip_block(const struct virtual_chip *chip, unsigned code)
{
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        if (blocks[i].code == code && blocks[i].generations >> chip->generation & 1)
            return &blocks[i];
    }
    return NULL;
}
