/* One value of a row. Empty means not measured, which is never the same as zero. */
#pragma once

#include <stdint.h>

enum cell_kind { CELL_EMPTY, CELL_COUNT, CELL_REAL };

struct cell {
    enum cell_kind kind;
    union {
        uint64_t count;
        double real;
    };
};

static inline struct cell count_cell(uint64_t count)
{
    return (struct cell){.kind = CELL_COUNT, .count = count};
}

/* Of a cell that is not empty. A long double holds any count exactly. */
static inline long double cell_value(const struct cell *cell)
{
    return cell->kind == CELL_COUNT ? (long double)cell->count : cell->real;
}

/* A whole number keeps all of its 64 bits. */
static inline struct cell exact_cell(long double value)
{
    if (value >= 0 && value <= UINT64_MAX && value == (uint64_t)value)
        return (struct cell){.kind = CELL_COUNT, .count = (uint64_t)value};
    return (struct cell){.kind = CELL_REAL, .real = (double)value};
}
