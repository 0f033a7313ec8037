#include "counters/cpu/run_counters.h"
