// The C baseline for a library hit: from a binary file to its kernels. Only that is timed; the case
// that is asked for then shows that the program works. child.ts has the protocol.
#include "cases.h"

static cl_program load(cl_context context, cl_device_id device, const char *path) {
  cl_int status;
  size_t size;
  char *binary = read_file(path, &size);
  cl_program program = clCreateProgramWithBinary(context, 1, &device, &size,
                                                 (const unsigned char **)&binary, NULL, &status);
  CHECK(status);
  CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
  free(binary);
  return program;
}

// As for clhost, a round has a context of its own, and has released everything when it answers.
static void load_and_run(cl_device_id device, const char *path, const Case *run, cl_uint count) {
  cl_kernel kernels[MOST];
  cl_uint kernel_count, words[WIDTH];
  cl_context context = create_context(device);

  double start = now();
  cl_program program = load(context, device, path);
  CHECK(clCreateKernelsInProgram(program, MOST, kernels, &kernel_count));
  double seconds = now() - start;

  set_up(context, device, program);
  run_round(run, count, words);
  tear_down();
  for (cl_uint i = 0; i < kernel_count; i++) CHECK(clReleaseKernel(kernels[i]));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseContext(context));
  answer(seconds, words);
}

int main(int argc, char **argv) {
  if (argc != 4) FAIL("Usage: %s PLATFORM DEVICE BINARY\n", argv[0]);
  setvbuf(stdout, NULL, _IOLBF, 0);
  cl_device_id device = find_device(argv[1], argv[2]);
  // A driver may shut down with its last context, and a round would pay for starting it again.
  cl_context keep_alive = create_context(device);
  printf("C\n");
  char id[64];
  cl_uint count;
  while (scanf("%63s %u %zu", id, &count, &bytes) == 3) load_and_run(device, argv[3], find_case(id), count);
  CHECK(clReleaseContext(keep_alive));
  return 0;
}
