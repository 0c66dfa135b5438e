// The C baseline for the host's costs. child.ts has the protocol.
#include "cases.h"

static cl_program build(cl_context context, cl_device_id device, const char *path) {
  cl_int status;
  size_t size;
  char *source = read_file(path, &size);
  cl_program program = clCreateProgramWithSource(context, 1, (const char **)&source, &size, &status);
  CHECK(status);
  CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
  free(source);
  return program;
}

int main(int argc, char **argv) {
  if (argc != 4) FAIL("Usage: %s PLATFORM DEVICE KERNELS\n", argv[0]);
  setvbuf(stdout, NULL, _IOLBF, 0);
  cl_device_id device = find_device(argv[1], argv[2]);
  cl_context context = create_context(device);
  set_up(context, device, build(context, device, argv[3]));
  printf("C\n");
  char id[64];
  cl_uint count, words[WIDTH];
  while (scanf("%63s %u %zu", id, &count, &bytes) == 3) answer(run_round(find_case(id), count, words), words);
  tear_down();
  return 0;
}
