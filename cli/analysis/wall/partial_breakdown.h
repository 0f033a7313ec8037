/* A breakdown of some whole processes, on its way from a worker into that of the whole result. */
#pragma once

#include "cli/analysis/wall/breakdown.h"
#include "cli/results/record_wire.h"

/* After its last record. */
void breakdown_send(struct breakdown *breakdown, struct wire *wire);
/* Before the whole has had any record of its own. */
void breakdown_take(struct breakdown *breakdown, struct wire *wire, const struct wired_names *names);

/* Empties a worker's for the next share. */
void breakdown_renew(struct breakdown *breakdown);
