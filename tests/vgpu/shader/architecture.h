#pragma once

/* The members of the GFX9 family whose machine code the interpreter runs and whose counters the model knows.
 * gfx942 differs from gfx940 in nothing that either of them looks at. */
enum shader_architecture { SHADER_GFX908, SHADER_GFX90A, SHADER_GFX940, SHADER_GFX950, SHADER_ARCHITECTURE_COUNT };
