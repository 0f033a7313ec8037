/* On its way out. */
#include "cli/analysis/aggregate.h"
