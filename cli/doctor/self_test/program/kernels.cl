/* OpenCL C that needs no header and no device library. Each kernel writes one word for each work-item, which
 * batch.c works out again. `in` holds a pattern, and `out` is zeroed and has a spare word at its end. */
typedef unsigned long word;

#define KERNEL(name) __kernel void self_test_##name(__global word *out, __global const word *in, unsigned size, unsigned n)
#define ID ((word)__builtin_amdgcn_workgroup_id_x() * size + __builtin_amdgcn_workitem_id_x())

/* A wave that sleeps lives equally long wherever it is placed and whoever shares its SIMD. */
KERNEL(nap)
{
    for (unsigned round = 0; round < n; round++)
        __builtin_amdgcn_s_sleep(127);
    out[ID] = ID + n + 1;
}

KERNEL(gather)
{
    word sum = 0;
    for (word part = 0; part < 8; part++)
        sum += in[part * n + ID];
    out[ID] = sum;
}

KERNEL(copy)
{
    out[ID] = in[ID];
}

/* All n work-items wait for each other, but not for so long that the GPU would hang. */
KERNEL(meet)
{
    __global unsigned *arrived = (__global unsigned *)&out[n];
    unsigned seen = __atomic_add_fetch(arrived, 1, __ATOMIC_RELAXED);
    for (unsigned round = 0; round < 100000 && seen < n; round++) {
        __builtin_amdgcn_s_sleep(127);
        seen = __atomic_load_n(arrived, __ATOMIC_RELAXED);
    }
    out[ID] = seen;
}

/* No register file holds n words that are indexed at run time. */
KERNEL(spill)
{
    volatile word stack[1024];
    for (unsigned i = 0; i < n; i++)
        stack[i] = ID + i;
    word sum = 0;
    for (unsigned i = 0; i < n; i++)
        sum += stack[i];
    out[ID] = sum;
}
