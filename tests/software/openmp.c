/* Offloads three loops with OpenMP, and checks what comes back. */
#include <omp.h>
#include <stdio.h>

enum { COUNT = 4096, ROUNDS = 3 };

__attribute__((weak)) int roctxRangePushA(const char *name), roctxRangePop(void);

static int x[COUNT];
static int y[COUNT];

int main(void)
{
    for (int i = 0; i < COUNT; i++)
        x[i] = i;
    for (int round = 0; round < ROUNDS; round++) {
        if (roctxRangePushA)
            roctxRangePushA((const char *[]){"first", "second", "third"}[round]);
#pragma omp target teams distribute parallel for num_teams(4) map(to : x) map(tofrom : y)
        for (int i = 0; i < COUNT; i++)
            y[i] += omp_is_initial_device() ? 0 : 2 * x[i];
        if (roctxRangePop)
            roctxRangePop();
    }
    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += y[i] != 2 * ROUNDS * i;
    printf("%d of %d elements are wrong\n", wrong, COUNT);
    return wrong != 0;
}
