// The cases in C, with their fixture. They take no events and set only the arguments that change.
#pragma once
#include "host.h"

enum { WIDTH = 64, FACTOR = 31 };

static cl_context context;
static cl_command_queue queue;
static cl_kernel mix_in;
static cl_mem state, weights, twin;

// A case's data, on both sides, and the words of it that are checked.
static size_t bytes, allocated;
static cl_uint *input, *output, sums[WIDTH];
static cl_mem data;
#define SAMPLE(array, i) array[((i) + 1) * (bytes / 4 / WIDTH) - 1]

#define SET(index, type, value) CHECK(clSetKernelArg(mix_in, index, sizeof(type), &(type){value}))

static void enqueue(size_t size, cl_uint step) {
  SET(2, cl_uint, step);
  CHECK(clEnqueueNDRangeKernel(queue, mix_in, 1, NULL, &size, NULL, 0, NULL, NULL));
}

static cl_mem create_buffer(size_t size, void *contents) {
  cl_int status;
  cl_mem_flags flags = contents ? CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
  cl_mem buffer = clCreateBuffer(context, flags, size, contents, &status);
  CHECK(status);
  return buffer;
}

static void send(cl_bool blocking) {
  CHECK(clEnqueueWriteBuffer(queue, data, blocking, 0, bytes, input, 0, NULL, NULL));
}

static void fetch(void) {
  CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, bytes, output, 0, NULL, NULL));
}

static void launch(cl_uint count) {
  for (cl_uint step = 1; step <= count; step++) enqueue(WIDTH, step);
  CHECK(clFinish(queue));
}

static void launch_with_other_buffer(cl_uint count) {
  for (cl_uint step = 1; step <= count; step++) {
    SET(1, cl_mem, step % 2 ? weights : twin);
    enqueue(WIDTH, step);
  }
  CHECK(clFinish(queue));
}

static void launch_and_wait(cl_uint count) {
  for (cl_uint step = 1; step <= count; step++) {
    enqueue(WIDTH, step);
    CHECK(clFinish(queue));
  }
}

static void allocate(cl_uint count) {
  SET(3, cl_uint, 0);
  for (cl_uint step = 1; step <= count; step++) {
    cl_mem buffer = create_buffer(bytes, NULL);
    SET(0, cl_mem, buffer);
    enqueue(WIDTH, step);
    if (step == count) CHECK(clEnqueueCopyBuffer(queue, buffer, state, 0, 0, WIDTH * 4, 0, NULL, NULL));
    CHECK(clFinish(queue));
    CHECK(clReleaseMemObject(buffer));
  }
}

static void round_trip(cl_uint count) {
  SET(0, cl_mem, data);
  SET(1, cl_mem, data);
  for (cl_uint step = 1; step <= count; step++) {
    send(CL_FALSE);
    enqueue(bytes / 4, step);
    fetch();
    for (int i = 0; i < WIDTH; i++) sums[i] += SAMPLE(output, i);
  }
}

static void upload(cl_uint count) {
  while (count--) send(CL_TRUE);
}

static void download(cl_uint count) {
  while (count--) fetch();
}

static void clear_data(void) {
  if (allocated != bytes) {
    if (data) CHECK(clReleaseMemObject(data));
    data = create_buffer(allocated = bytes, NULL);
    input = memset(realloc(input, bytes), 1, bytes);
    output = memset(realloc(output, bytes), 1, bytes);
  }
  for (int i = 0; i < WIDTH; i++) SAMPLE(input, i) = i + 1, SAMPLE(output, i) = sums[i] = 0;
  CHECK(clEnqueueFillBuffer(queue, data, &(cl_uint){0}, 4, 0, bytes, 0, NULL, NULL));
  CHECK(clFinish(queue));
}

static void send_data(void) {
  clear_data();
  send(CL_TRUE);
}

static void get_state(cl_uint *words) {
  CHECK(clEnqueueReadBuffer(queue, state, CL_TRUE, 0, WIDTH * 4, words, 0, NULL, NULL));
}

static void get_output(cl_uint *words) {
  for (int i = 0; i < WIDTH; i++) words[i] = SAMPLE(output, i);
}

static void get_data(cl_uint *words) {
  fetch();
  get_output(words);
}

static void get_sums(cl_uint *words) { memcpy(words, sums, sizeof sums); }

typedef struct {
  const char *id;
  void (*before)(void), (*run)(cl_uint count), (*after)(cl_uint *words);
} Case;

static const Case cases[] = {
    {"launch", NULL, launch, get_state},
    {"launch_with_other_buffer", NULL, launch_with_other_buffer, get_state},
    {"launch_and_wait", NULL, launch_and_wait, get_state},
    {"allocate", NULL, allocate, get_state},
    {"round_trip", clear_data, round_trip, get_sums},
    {"upload", clear_data, upload, get_data},
    {"download", send_data, download, get_output},
};

static const Case *find_case(const char *id) {
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(cases[i].id, id) == 0) return &cases[i];
  }
  FAIL("The C baseline has no case '%s'.\n", id);
}

static void set_up(cl_context home, cl_device_id device, cl_program program) {
  cl_int status;
  queue = clCreateCommandQueue(context = home, device, 0, &status);
  CHECK(status);
  mix_in = clCreateKernel(program, "mix_in", &status);
  CHECK(status);

  cl_uint words[WIDTH];
  for (cl_uint i = 0; i < WIDTH; i++) words[i] = i + 1;
  weights = create_buffer(sizeof words, words);
  twin = create_buffer(sizeof words, words);
  state = create_buffer(sizeof words, NULL);
}

static void tear_down(void) {
  CHECK(clReleaseKernel(mix_in));
  CHECK(clReleaseMemObject(state));
  CHECK(clReleaseMemObject(weights));
  CHECK(clReleaseMemObject(twin));
  CHECK(clReleaseCommandQueue(queue));
}

// Gives the seconds taken, and leaves the result in `words`.
static double run_round(const Case *benchmark, cl_uint count, cl_uint words[WIDTH]) {
  memset(words, 0, WIDTH * 4);
  CHECK(clEnqueueWriteBuffer(queue, state, CL_TRUE, 0, WIDTH * 4, words, 0, NULL, NULL));
  SET(0, cl_mem, state);
  SET(1, cl_mem, weights);
  SET(3, cl_uint, FACTOR);
  if (benchmark->before) benchmark->before();
  double start = now();
  benchmark->run(count);
  double seconds = now() - start;
  benchmark->after(words);
  return seconds;
}

static void answer(double seconds, const cl_uint words[WIDTH]) {
  printf("%.9f", seconds);
  for (int i = 0; i < WIDTH; i++) printf(" %u", words[i]);
  printf("\n");
}
