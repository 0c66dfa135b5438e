// What any C baseline needs of its machine: a device, a file, the time, and checked calls.
#pragma once
#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { MOST = 64 };

#define FAIL(...) (fprintf(stderr, __VA_ARGS__), exit(1))
#define CHECK(call) check(call, __FILE__, __LINE__)

static void check(cl_int status, const char *file, int line) {
  if (status != CL_SUCCESS) FAIL("%s:%d: OpenCL status %d\n", file, line, status);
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

static cl_context create_context(cl_device_id device) {
  cl_int status;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  CHECK(status);
  return context;
}

// The caller frees the bytes.
static char *read_file(const char *path, size_t *size) {
  struct stat stats;
  FILE *file = fopen(path, "rb");
  if (!file || fstat(fileno(file), &stats) != 0) FAIL("Cannot open %s.\n", path);
  *size = stats.st_size;
  char *bytes = malloc(*size);
  if (!bytes || fread(bytes, 1, *size, file) != *size) FAIL("Cannot read %s.\n", path);
  fclose(file);
  return bytes;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}
