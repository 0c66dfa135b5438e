// The cases of cases.ts in C, with their fixture. They take no events and set only the argument
// that changes.
#pragma once
#include "host.h"

enum { WIDTH = 64, FACTOR = 31 };

static cl_command_queue queue;
static cl_kernel mix_in;
static cl_mem state, weights;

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

static void set_up(cl_context context, cl_device_id device, cl_program program) {
  cl_int status;
  queue = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  mix_in = clCreateKernel(program, "mix_in", &status);
  CHECK(status);

  cl_uint words[WIDTH], factor = FACTOR;
  for (cl_uint i = 0; i < WIDTH; i++) words[i] = i + 1;
  weights = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof words, words, &status);
  CHECK(status);
  state = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof words, NULL, &status);
  CHECK(status);
  CHECK(clSetKernelArg(mix_in, 0, sizeof state, &state));
  CHECK(clSetKernelArg(mix_in, 1, sizeof weights, &weights));
  CHECK(clSetKernelArg(mix_in, 3, sizeof factor, &factor));
}

static void tear_down(void) {
  CHECK(clReleaseKernel(mix_in));
  CHECK(clReleaseMemObject(state));
  CHECK(clReleaseMemObject(weights));
  CHECK(clReleaseCommandQueue(queue));
}

// Gives the seconds taken, and leaves the state buffer in `words`.
static double run_round(Case run, cl_uint count, cl_uint words[WIDTH]) {
  const size_t size = WIDTH * sizeof *words;
  memset(words, 0, size);
  CHECK(clEnqueueWriteBuffer(queue, state, CL_TRUE, 0, size, words, 0, NULL, NULL));
  double start = now();
  run(count);
  double seconds = now() - start;
  CHECK(clEnqueueReadBuffer(queue, state, CL_TRUE, 0, size, words, 0, NULL, NULL));
  return seconds;
}

static void answer(double seconds, const cl_uint words[WIDTH]) {
  printf("%.9f", seconds);
  for (int i = 0; i < WIDTH; i++) printf(" %u", words[i]);
  printf("\n");
}
