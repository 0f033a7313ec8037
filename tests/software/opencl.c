/* Runs an OpenCL kernel on three grids, and checks what comes back and that each launch was timed. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEP = 1024, ROUNDS = 3, COUNT = STEP * ROUNDS };

__attribute__((weak)) int roctxRangePushA(const char *name), roctxRangePop(void);

static const char *source = "kernel void add_index(global int *y) { y[get_global_id(0)] += get_global_id(0); }";

static void check(cl_int status, const char *what)
{
    if (status == CL_SUCCESS)
        return;
    fprintf(stderr, "cannot %s: OpenCL error %d\n", what, status);
    exit(2);
}

static cl_kernel build_kernel(cl_context context, cl_device_id device)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "make the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "add_index", &status);
    check(status, "find the kernel");
    return kernel;
}

static int took_time(cl_event event)
{
    cl_ulong start;
    cl_ulong end;
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL), "get a start");
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL), "get an end");
    return 0 < start && start < end;
}

int main(void)
{
    static cl_int y[COUNT];
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL), "find a GPU");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "make a context");
    const cl_queue_properties timed[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, timed, &status);
    check(status, "make a queue");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y, &status);
    check(status, "make a buffer");
    cl_kernel kernel = build_kernel(context, device);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "set the argument");

    cl_event events[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t grid = (round + 1) * STEP;
        if (roctxRangePushA)
            roctxRangePushA((const char *[]){"first", "second", "third"}[round]);
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &grid, NULL, 0, NULL, &events[round]), "launch");
        if (roctxRangePop)
            roctxRangePop();
    }
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL), "read the buffer");

    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += y[i] != i * (ROUNDS - i / STEP);
    int timed_launches = 0;
    for (int round = 0; round < ROUNDS; round++)
        timed_launches += took_time(events[round]);
    printf("%d of %d elements are wrong; %d launches were timed\n", wrong, COUNT, timed_launches);
    return wrong != 0;
}
