/* A driver with one device that can be described but not used, and the one fault that FAULT names. */
#define _GNU_SOURCE
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IS(fault) (strcmp(FAULT, fault) == 0)

struct object {
  const cl_icd_dispatch *dispatch;
};
static const cl_icd_dispatch dispatch;
static struct object platform = {&dispatch}, device = {&dispatch};
static char device_name[256] = NAME;

static void hang(void) {
  for (;;) pause();
}

/* Notes each load, and takes the device's name from the environment as it is at that moment. */
__attribute__((constructor)) static void load(void) {
  const char *path = getenv("BAD_ICD_LOADS"), *name = getenv("BAD_ICD_DEVICE");
  FILE *loads = path ? fopen(path, "a") : NULL;
  if (loads) fprintf(loads, "%s %d\n", NAME, getpid()), fclose(loads);
  if (name) snprintf(device_name, sizeof device_name, "%s", name);
  if (IS("crash-on-load")) fputs("last words\n", stderr), raise(SIGSEGV);
  if (IS("jealous") && dlopen("libpocl.so.2", RTLD_NOW | RTLD_NOLOAD)) abort();
  if (IS("exit-on-load")) _exit(0);
  if (IS("hang-on-load")) hang();
}

static cl_int answer(const void *data, size_t size, size_t room, void *value, size_t *size_out) {
  if (size_out) *size_out = size;
  if (value) memcpy(value, data, size < room ? size : room);
  return CL_SUCCESS;
}
#define TEXT(text) answer(text, strlen(text) + 1, room, value, size)
#define NUMBER(number) answer(&(cl_ulong){number}, 8, room, value, size)

static cl_int platform_info(cl_platform_id, cl_uint name, size_t room, void *value, size_t *size) {
  switch (name) {
    case CL_PLATFORM_VERSION: return TEXT("OpenCL 1.2");
    case CL_PLATFORM_EXTENSIONS: return TEXT("cl_khr_icd");
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION: return CL_INVALID_VALUE;
    default: return TEXT(NAME);
  }
}

static cl_int devices(cl_platform_id, cl_device_type, cl_uint, cl_device_id *list, cl_uint *count) {
  if (IS("no-device")) return CL_DEVICE_NOT_FOUND;
  if (IS("device-list-error")) return CL_OUT_OF_RESOURCES;
  if (count) *count = IS("huge-count") ? 0xfffffff0 : 1;
  if (list) list[0] = IS("null-device") ? NULL : (cl_device_id)&device;
  return CL_SUCCESS;
}

static cl_int device_info(cl_device_id, cl_uint name, size_t room, void *value, size_t *size) {
  if (IS("device-error")) return CL_OUT_OF_HOST_MEMORY;
  if (IS("hang-in-query")) hang();
  if (IS("huge-answer") && size) return *size = (size_t)1 << 40, CL_SUCCESS;
  switch (name) {
    case CL_DEVICE_NAME: return TEXT(device_name);
    case CL_DEVICE_VERSION: return TEXT("OpenCL 1.2");
    case CL_DRIVER_VERSION: return TEXT("1");
    case CL_DEVICE_TYPE: return NUMBER(CL_DEVICE_TYPE_CPU);
    case CL_DEVICE_ADDRESS_BITS: return NUMBER(IS("odd-bits") ? 7 : 64);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return NUMBER(!IS("no-units"));
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return NUMBER(1);
    default: return answer("", 0, room, value, size);
  }
}

static cl_context create_context(const cl_context_properties *, cl_uint, const cl_device_id *,
                                 void (*)(const char *, const void *, size_t, void *), void *,
                                 cl_int *status) {
  if (IS("crash-in-use")) abort();
  *status = CL_OUT_OF_RESOURCES;
  return NULL;
}

/* As hwloc's OpenCL plug-in does from inside PoCL's start. */
static void ask_the_loader(void) {
  static int asked;
  if (asked++) return;
  cl_int (*list)(cl_uint, cl_platform_id *, cl_uint *) =
      dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clGetPlatformIDs");
  list(0, NULL, &(cl_uint){0});
}

static cl_int platforms(cl_uint, cl_platform_id *list, cl_uint *count) {
  if (IS("start-error")) return CL_OUT_OF_HOST_MEMORY;
  if (IS("no-platform")) return CL_PLATFORM_NOT_FOUND_KHR;
  if (IS("hang-on-start")) hang();
  if (IS("reenter")) ask_the_loader();
  if (count) *count = 1;
  if (list) list[0] = (cl_platform_id)(IS("wild-handle") ? (void *)8 : &platform);
  return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
  if (strcmp(name, "clGetPlatformInfo") == 0) return platform_info;
  return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 && !IS("no-entry") ? platforms : NULL;
}

static const cl_icd_dispatch dispatch = {
    .clGetPlatformInfo = platform_info,
    .clGetDeviceIDs = devices,
    .clGetDeviceInfo = device_info,
    .clCreateContext = create_context,
};
