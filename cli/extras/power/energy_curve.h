/* The energy that the runs' work would take at each frequency that was measured. */
#pragma once

#include "cli/extras/power/power_model.h"

struct energy_level {
    double frequency, voltage; /* means of the runs near that frequency */
    double energy_percent;     /* of that at the highest frequency */
    double time_percent;
};

struct energy_curve {
    struct energy_level *levels; /* by rising frequency; none where the runs cannot tell */
    size_t count;
    size_t least;
    double time_exponent; /* time goes with frequency to the power of minus this */
    bool is_exponent_measured;
};

/* The caller frees the levels. */
struct energy_curve energy_curve_create(const struct power_model *model, const struct dataset *dataset);
