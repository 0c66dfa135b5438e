/* The same round trip as main.ts, in C. Usage: baseline mapped|packets COUNT CAPACITY SOURCE. Prints seconds. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static cl_int (*read_packet)(cl_mem, void *), (*write_packet)(cl_mem, void *);
static void *(*map)(cl_mem, cl_map_flags, size_t, size_t *, cl_int *);
static cl_int (*unmap)(cl_mem, void *, size_t, size_t *);
static int is_mapped, count, *samples, *results;
static cl_mem input, output;

static void move(cl_mem pipe, int *data) {
  for (size_t done = 0, size = sizeof *data, unmapped; done < (size_t)count; done += size / sizeof *data) {
    if (!is_mapped) {
      while ((pipe == input ? write_packet : read_packet)(pipe, data + done)) continue;
      continue;
    }
    void *memory = map(pipe, 0, (count - done) * sizeof *data, &size, NULL);
    if (pipe == input) memcpy(memory, data + done, size);
    else memcpy(data + done, memory, size);
    unmap(pipe, memory, size, &unmapped);
  }
}

static void *feed(void *unused) { return move(input, samples), unused; }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, const char **argv) {
  if (argc != 5) return 2;
  is_mapped = !strcmp(argv[1], "mapped");
  count = atoi(argv[2]);
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  read_packet = clGetExtensionFunctionAddressForPlatform(platform, "clReadPipeIntelFPGA");
  write_packet = clGetExtensionFunctionAddressForPlatform(platform, "clWritePipeIntelFPGA");
  map = clGetExtensionFunctionAddressForPlatform(platform, "clMapHostPipeIntelFPGA");
  unmap = clGetExtensionFunctionAddressForPlatform(platform, "clUnmapHostPipeIntelFPGA");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  input = clCreatePipe(context, CL_MEM_HOST_WRITE_ONLY | CL_MEM_READ_ONLY, 4, atoi(argv[3]), NULL, NULL);
  output = clCreatePipe(context, CL_MEM_HOST_READ_ONLY | CL_MEM_WRITE_ONLY, 4, atoi(argv[3]), NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &argv[4], NULL, NULL);
  if (clBuildProgram(program, 1, &device, "", NULL, NULL)) return 1;
  cl_kernel kernel = clCreateKernel(program, "twice", NULL);
  clSetKernelArg(kernel, 0, sizeof input, &input);
  clSetKernelArg(kernel, 1, sizeof output, &output);
  clSetKernelArg(kernel, 2, sizeof count, &count);
  samples = malloc(count * sizeof *samples);
  results = malloc(count * sizeof *results);
  for (int i = 0; i < count; i++) samples[i] = i;

  double start = 0;
  for (int round = 0; round < 2; round++) {  // The first warms up.
    size_t one = 1;
    pthread_t feeder;
    start = now();
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL);
    clFlush(queue);
    pthread_create(&feeder, NULL, feed, NULL);
    move(output, results);
    pthread_join(feeder, NULL);
    clFinish(queue);
  }
  printf("%f\n", now() - start);
  for (int i = 0; i < count; i++)
    if (results[i] != 2 * i) return 1;
}
