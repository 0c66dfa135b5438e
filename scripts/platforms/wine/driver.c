/* A vendor's driver for the registry to name. It has one platform, which is the first of Wine's opencl.dll. */
#define CL_TARGET_OPENCL_VERSION 300
#include <string.h>
#include <windows.h>

/* The headers would declare this driver's entry point without exporting it. */
#define clGetExtensionFunctionAddress declared_by_khronos
#include <CL/cl_icd.h>
#undef clGetExtensionFunctionAddress

static const char *const slot_names[] = {
#include "slots.h"
};

/* Wine's functions, and the same with those replaced that take a platform. */
static cl_icd_dispatch wine, own;
static cl_icd_dispatch *own_platform = &own;
static cl_platform_id wine_platform;

static cl_int platform_info(cl_platform_id, cl_platform_info name, size_t room, void *value, size_t *size) {
  return wine.clGetPlatformInfo(wine_platform, name, room, value, size);
}

static cl_int list_devices(cl_platform_id, cl_device_type type, cl_uint room, cl_device_id *devices,
                           cl_uint *count) {
  return wine.clGetDeviceIDs(wine_platform, type, room, devices, count);
}

static cl_context create_context(const cl_context_properties *, cl_uint count, const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *), void *data,
                                 cl_int *status) {
  return wine.clCreateContext(NULL, count, devices, notify, data, status);
}

static void start(void) {
  HMODULE library = LoadLibraryA("opencl.dll");
  for (size_t slot = 0; slot < sizeof slot_names / sizeof *slot_names; slot++)
    ((FARPROC *)&wine)[slot] = GetProcAddress(library, slot_names[slot]);
  wine.clGetPlatformIDs(1, &wine_platform, NULL);
  own = wine;
  own.clGetPlatformInfo = platform_info;
  own.clGetDeviceIDs = list_devices;
  own.clCreateContext = create_context;
}

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
  if (!wine_platform) start();
  if (room > 0) platforms[0] = (cl_platform_id)&own_platform;
  if (count) *count = 1;
  return CL_SUCCESS;
}

__declspec(dllexport) void *clGetExtensionFunctionAddress(const char *name) {
  if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0) return list_platforms;
  return strcmp(name, "clGetPlatformInfo") == 0 ? platform_info : NULL;
}
