// The C baseline, and the floor: it takes no events and sets only the argument that changes.
// child.ts has the protocol.
#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WIDTH = 64, FACTOR = 31, MOST = 64 };

#define FAIL(...) (fprintf(stderr, __VA_ARGS__), exit(1))
#define CHECK(call) check(call, __LINE__)

static cl_command_queue queue;
static cl_kernel mix_in;
static cl_mem state;

static void check(cl_int status, int line) {
  if (status != CL_SUCCESS) FAIL("%s:%d: OpenCL status %d\n", __FILE__, line, status);
}

static void enqueue(cl_uint step) {
  const size_t size = WIDTH;
  CHECK(clSetKernelArg(mix_in, 2, sizeof step, &step));
  CHECK(clEnqueueNDRangeKernel(queue, mix_in, 1, NULL, &size, NULL, 0, NULL, NULL));
}

static void launch(cl_uint count) {
  for (cl_uint step = 1; step <= count; step++) enqueue(step);
  CHECK(clFinish(queue));
}

static void launch_and_wait(cl_uint count) {
  for (cl_uint step = 1; step <= count; step++) {
    enqueue(step);
    CHECK(clFinish(queue));
  }
}

typedef void (*Case)(cl_uint count);

static const struct {
  const char *id;
  Case run;
} cases[] = {{"launch", launch}, {"launch_and_wait", launch_and_wait}};

static Case find_case(const char *id) {
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(cases[i].id, id) == 0) return cases[i].run;
  }
  FAIL("The C baseline has no case '%s'.\n", id);
}

// Some drivers pad their names with spaces.
static int is_named(const char *padded, const char *name) {
  padded += strspn(padded, " ");
  size_t length = strlen(name);
  return strncmp(padded, name, length) == 0 && !padded[length + strspn(padded + length, " ")];
}

static cl_device_id find_device(const char *platform_name, const char *device_name) {
  cl_platform_id platforms[MOST];
  cl_device_id devices[MOST];
  cl_uint platform_count, device_count;
  char name[1024];
  CHECK(clGetPlatformIDs(MOST, platforms, &platform_count));
  for (cl_uint p = 0; p < platform_count && p < MOST; p++) {
    CHECK(clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof name, name, NULL));
    if (!is_named(name, platform_name)) continue;
    CHECK(clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &device_count));
    for (cl_uint d = 0; d < device_count && d < MOST; d++) {
      CHECK(clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL));
      if (is_named(name, device_name)) return devices[d];
    }
  }
  FAIL("The system's loader finds no device '%s' on '%s'.\n", device_name, platform_name);
}

static const char *read_source(const char *path) {
  char *text = NULL;
  size_t room = 0;
  FILE *file = fopen(path, "r");
  if (!file || getdelim(&text, &room, '\0', file) < 0) FAIL("Cannot read %s.\n", path);
  fclose(file);
  return text;
}

static void set_up(cl_device_id device, const char *source) {
  cl_int status;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  CHECK(status);
  queue = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  CHECK(status);
  CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
  mix_in = clCreateKernel(program, "mix_in", &status);
  CHECK(status);

  cl_uint words[WIDTH], factor = FACTOR;
  for (cl_uint i = 0; i < WIDTH; i++) words[i] = i + 1;
  cl_mem weights = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof words, words, &status);
  CHECK(status);
  state = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof words, NULL, &status);
  CHECK(status);
  CHECK(clSetKernelArg(mix_in, 0, sizeof state, &state));
  CHECK(clSetKernelArg(mix_in, 1, sizeof weights, &weights));
  CHECK(clSetKernelArg(mix_in, 3, sizeof factor, &factor));
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static void run_round(Case run, cl_uint count) {
  cl_uint words[WIDTH] = {0};
  CHECK(clEnqueueWriteBuffer(queue, state, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
  double start = now();
  run(count);
  printf("%.9f", now() - start);
  CHECK(clEnqueueReadBuffer(queue, state, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
  for (int i = 0; i < WIDTH; i++) printf(" %u", words[i]);
  printf("\n");
}

int main(int argc, char **argv) {
  if (argc != 4) FAIL("Usage: %s PLATFORM DEVICE KERNELS\n", argv[0]);
  setvbuf(stdout, NULL, _IOLBF, 0);
  set_up(find_device(argv[1], argv[2]), read_source(argv[3]));
  printf("C\n");
  char id[64];
  cl_uint count;
  while (scanf("%63s %u", id, &count) == 2) run_round(find_case(id), count);
  return 0;
}
