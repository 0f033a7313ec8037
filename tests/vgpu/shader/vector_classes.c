/* What a vector instruction is counted as and how long it takes, both of which follow from its mnemonic. */
#include "tests/vgpu/shader/vector.h"

enum { SLOW_STEPS = 4 };

/* The quantities for f32 and f64 follow that for f16. */
static const struct {
    const char *prefix;
    enum quantity half;
} families[] = {
    {"v_add", VALU_ADD_F16},   {"v_sub", VALU_ADD_F16},    {"v_mul", VALU_MUL_F16},      {"v_fma", VALU_FMA_F16},
    {"v_mad", VALU_FMA_F16},   {"v_mac", VALU_FMA_F16},    {"v_div_fmas", VALU_FMA_F16}, {"v_rcp", VALU_TRANS_F16},
    {"v_rsq", VALU_TRANS_F16}, {"v_sqrt", VALU_TRANS_F16}, {"v_exp", VALU_TRANS_F16},    {"v_log", VALU_TRANS_F16},
    {"v_sin", VALU_TRANS_F16}, {"v_cos", VALU_TRANS_F16},
};

static const char *const real_suffixes[] = {"_f16", "_f32", "_f64"};

static bool starts_with(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static enum quantity detail_of(const char *name)
{
    if (starts_with(name, "v_cvt"))
        return VALU_CVT;
    for (unsigned width = 0; width < LENGTH(real_suffixes); width++) {
        if (!strstr(name, real_suffixes[width]))
            continue;
        for (unsigned index = 0; index < LENGTH(families); index++)
            if (starts_with(name, families[index].prefix))
                return families[index].half + width;
        return NO_QUANTITY;
    }
    if (strstr(name, "_u64") || strstr(name, "_i64"))
        return VALU_INT64;
    return strstr(name, "_u") || strstr(name, "_i") ? VALU_INT32 : NO_QUANTITY;
}

void vector_classify(struct instruction *instruction, const char *name, enum shader_architecture architecture)
{
    instruction->detail = detail_of(name);
    if (instruction->detail >= VALU_TRANS_F16 && instruction->detail <= VALU_TRANS_F64)
        instruction->steps = SLOW_STEPS;
    else if (architecture == SHADER_GFX908 && strstr(name, "64"))
        instruction->steps = 2;
}
