/* Kernels whose samples are known in advance. Usage: hot_loop [LAUNCHES [return|_exit|abort|kill|fork]]
 *
 * Nearly all the time of `spin` goes to a loop whose instructions take equally long: three on one line, one on the
 * next, and those that count the rounds. `chase` does little but wait for loads. */
// Build with: -g
#include <hip/hip_runtime.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

__global__ void spin(unsigned *out, unsigned rounds)
{
    unsigned value = threadIdx.x;
#pragma nounroll
    while (rounds--) {
        asm volatile("v_xor_b32 %0, 1, %0\n v_xor_b32 %0, 2, %0\n v_xor_b32 %0, 3, %0" : "+v"(value)); // three
        asm volatile("v_not_b32 %0, %0" : "+v"(value));                                                // one
    }
    out[threadIdx.x] = value;
}

__global__ void chase(unsigned *next, unsigned rounds)
{
    unsigned place = threadIdx.x;
#pragma nounroll
    while (rounds--)
        place = next[place] % 64; // load
    next[64 + threadIdx.x] = place;
}

int main(int count, char **words)
{
    const int launches = count > 1 ? atoi(words[1]) : 1;
    const std::string ending = count > 2 ? words[2] : "return";
    unsigned *memory;
    if (hipMalloc(&memory, 128 * sizeof *memory) != hipSuccess)
        return 1;
    for (int i = 0; i < launches; i++) {
        spin<<<4, 64>>>(memory, 8192);
        chase<<<4, 64>>>(memory, 512);
    }
    if (hipDeviceSynchronize() != hipSuccess)
        return 1;
    if (ending == "_exit")
        _exit(0);
    if (ending == "abort")
        abort();
    for (int i = 0, status; ending == "fork" && i < 50; i++) {
        if (fork() == 0)
            return 0;
        if (wait(&status) < 0 || status != 0)
            return 1;
    }
    if (ending == "kill")
        raise(SIGKILL);
}
