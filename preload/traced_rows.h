/* The accounts of copies, calls and ranges: what is owed, and what became of it. Any thread. */
#pragma once

#include "intercept/host/trace.h"
#include "preload/recording.h"

/* As intercept_callbacks has them. */
bool traced_rows_owe(enum record_kind kind);
bool traced_rows_settle(const struct traced_row *row, enum row_fate fate);

/* Gives a recording that has just started the ranges that came before it. */
void traced_rows_adopt(struct recording *recording);

void traced_rows_after_fork(void);
