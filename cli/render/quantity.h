/* Numbers for people: "131,072", "8.00 MiB", "20.7 us". ASCII, whatever the locale. */
#pragma once

#include <stdbool.h>

/* Returned by value, so that several can stand in one call: printf("%s", quantity(n, "bytes").text). */
struct quantity {
    char text[48];
};

/* Three digits and a scaled unit where unit_is_shown(). Else the number alone, whole from 100 to a billion. */
struct quantity quantity(long double value, const char *unit);
bool unit_is_shown(const char *unit);

/* "+12.5%", "same", or "x12.0" from a tenfold rise on. */
struct quantity quantity_change(long double before, long double after);
