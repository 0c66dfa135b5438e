/*
 * PoCL, behaving as the drivers that no test machine has. STAND_IN lists the behaviours, and index.ts
 * describes them. It replaces slots of PoCL's own dispatch table, so PoCL's objects need no wrappers.
 */
#define _GNU_SOURCE
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALL_GROUP "128"
#define SMALL_LOCAL_MEMORY 16384

static cl_icd_dispatch pocl;
static char behaviours[512];

/* The list starts and ends with a comma. */
#define HAS(name) (strstr(behaviours, "," name ",") != NULL)

/* The last three parameters of every query. */
#define QUERY size_t room, void *value, size_t *size
#define ASKED room, value, size
#define TEXT(text) answer(text, strlen(text) + 1, ASKED)
#define NUMBER(type, number) answer(&(type){number}, sizeof(type), ASKED)

static cl_int answer(const void *data, size_t length, QUERY) {
  if (value && room < length) return CL_INVALID_VALUE;
  if (value) memcpy(value, data, length);
  if (size) *size = length;
  return CL_SUCCESS;
}

/* Platforms and devices */

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, QUERY) {
  if (HAS("opencl-1.1") && name == CL_PLATFORM_VERSION) return TEXT("OpenCL 1.1 Mesa");
  if (HAS("apple") && (name == CL_PLATFORM_NAME || name == CL_PLATFORM_VENDOR)) return TEXT("Apple");
  if (HAS("rusticl") && name == CL_PLATFORM_NAME) return TEXT("rusticl");
  if (HAS("rusticl") && name == CL_PLATFORM_ICD_SUFFIX_KHR) return TEXT("MESA");
  return pocl.clGetPlatformInfo(platform, name, ASKED);
}

static cl_int extensions_without_doubles(cl_device_id device, QUERY) {
  char text[8192], *found;
  pocl.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof text, text, NULL);
  if ((found = strstr(text, "cl_khr_fp64"))) memset(found, ' ', strlen("cl_khr_fp64"));
  return TEXT(text);
}

static cl_int features_of_small_device(cl_device_id device, cl_device_info name, QUERY) {
  cl_name_version all[128];
  size_t length = 0, kept = 0;
  pocl.clGetDeviceInfo(device, name, sizeof all, all, &length);
  for (size_t i = 0; i < length / sizeof *all; i++)
    if (!strstr(all[i].name, "fp64") && !strstr(all[i].name, "image")) all[kept++] = all[i];
  return answer(all, kept * sizeof *all, ASKED);
}

static cl_int extensions_with(const char *added, cl_device_id device, QUERY) {
  char text[8192];
  pocl.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof text - 64, text, NULL);
  strcat(text, added);
  return TEXT(text);
}

static cl_int device_info(cl_device_id device, cl_device_info name, QUERY) {
  if (HAS("amd")) switch (name) {
      case CL_DEVICE_EXTENSIONS: return extensions_with(" cl_amd_device_attribute_query", device, ASKED);
      case CL_DEVICE_TOPOLOGY_AMD: return answer((cl_uchar[24]){1, [21] = 0xc3, 0, 1}, 24, ASKED);
      case CL_DEVICE_GLOBAL_FREE_MEMORY_AMD: return answer((size_t[]){5 << 20, 1024}, room < 16 ? 8 : 16, ASKED);
    }
  if (HAS("pci")) switch (name) {
      case CL_DEVICE_EXTENSIONS: return extensions_with(" cl_khr_pci_bus_info", device, ASKED);
      case CL_DEVICE_PCI_BUS_INFO_KHR: return answer(&(cl_device_pci_bus_info_khr){1, 0x3b, 0x1f, 7}, 16, ASKED);
    }
  if (HAS("small")) switch (name) {
      case CL_DEVICE_EXTENSIONS: return extensions_without_doubles(device, ASKED);
      case CL_DEVICE_EXTENSIONS_WITH_VERSION:
      case CL_DEVICE_OPENCL_C_FEATURES: return features_of_small_device(device, name, ASKED);
      case CL_DEVICE_DOUBLE_FP_CONFIG: return NUMBER(cl_ulong, 0);
      case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
      case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
      case CL_DEVICE_IMAGE_SUPPORT: return NUMBER(cl_uint, 0);
      case CL_DEVICE_LOCAL_MEM_SIZE: return NUMBER(cl_ulong, SMALL_LOCAL_MEMORY);
    }
  if (HAS("opencl-1.1") && name == CL_DEVICE_VERSION) return TEXT("OpenCL 1.1 Mesa");
  if (HAS("gpu") && name == CL_DEVICE_TYPE) return NUMBER(cl_ulong, CL_DEVICE_TYPE_GPU);
  if (HAS("apple") && name == CL_DEVICE_NAME) return TEXT("Apple M1");
  if (HAS("apple") && name == CL_DEVICE_VENDOR) return TEXT("Apple");
  if (HAS("rusticl") && name == CL_DEVICE_NAME) return TEXT("llvmpipe");
  return pocl.clGetDeviceInfo(device, name, ASKED);
}

/* Programs */

/* A released program's address is used again, so each new program settles its own entry. */
static cl_program from_binaries[4096];
static pthread_mutex_t programs_lock = PTHREAD_MUTEX_INITIALIZER;

static cl_program *entry_of(cl_program program) {
  for (size_t i = 0; i < sizeof from_binaries / sizeof *from_binaries; i++)
    if (from_binaries[i] == program) return &from_binaries[i];
  return NULL;
}

static cl_program noted(cl_program program, int is_from_binary) {
  pthread_mutex_lock(&programs_lock);
  cl_program *entry = entry_of(program);
  if (!entry && is_from_binary) entry = entry_of(NULL);
  if (entry) *entry = is_from_binary ? program : NULL;
  pthread_mutex_unlock(&programs_lock);
  return program;
}

static const char small_prelude[] =
    "#undef cl_khr_fp64\n#undef __opencl_c_fp64\n#undef __IMAGE_SUPPORT__\n#undef __opencl_c_images\n"
    "#define double no_fp64\n#define double2 no_fp64\n#define double3 no_fp64\n"
    "#define double4 no_fp64\n#define double8 no_fp64\n#define double16 no_fp64\n#line 1\n";

static cl_program with_source(cl_context context, cl_uint count, const char **texts,
                              const size_t *lengths, cl_int *status) {
  if (!HAS("small") || count != 1)
    return noted(pocl.clCreateProgramWithSource(context, count, texts, lengths, status), 0);
  const char *both[] = {small_prelude, texts[0]};
  const size_t sizes[] = {0, lengths ? lengths[0] : 0};
  return noted(pocl.clCreateProgramWithSource(context, 2, both, sizes, status), 0);
}

static cl_program with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                              const size_t *lengths, const unsigned char **binaries,
                              cl_int *statuses, cl_int *status) {
  return noted(
      pocl.clCreateProgramWithBinary(context, count, devices, lengths, binaries, statuses, status), 1);
}

typedef void (*built_callback)(cl_program, void *);

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, built_callback callback, void *data) {
  if (HAS("refuses-own-binary") && entry_of(program)) return CL_BUILD_PROGRAM_FAILURE;
  return pocl.clBuildProgram(program, count, devices, options, callback, data);
}

static cl_program refused;

static cl_int compile(cl_program program, cl_uint, const cl_device_id *, const char *, cl_uint,
                      const cl_program *, const char **, built_callback, void *) {
  refused = program;
  return CL_COMPILER_NOT_AVAILABLE;
}

static cl_int build_info(cl_program program, cl_device_id device, cl_program_build_info name, QUERY) {
  if (program == refused) return CL_INVALID_PROGRAM;
  return pocl.clGetProgramBuildInfo(program, device, name, ASKED);
}

static cl_program fail_to_link(cl_context, cl_uint, const cl_device_id *, const char *, cl_uint,
                               const cl_program *, built_callback, void *, cl_int *status) {
  if (status) *status = CL_LINK_PROGRAM_FAILURE;
  return NULL;
}

static cl_int program_info(cl_program program, cl_program_info name, QUERY) {
  if (HAS("no-binary") && name == CL_PROGRAM_BINARY_SIZES) return NUMBER(size_t, 0);
  if (HAS("no-binary") && name == CL_PROGRAM_BINARIES) return CL_SUCCESS;
  int lists_kernels = name == CL_PROGRAM_NUM_KERNELS || name == CL_PROGRAM_KERNEL_NAMES;
  if (HAS("amd") && lists_kernels) {
    static cl_program loaded;
    if (program != loaded && gettid() == getpid()) fputs("code loaded on the main thread\n", stderr);
    loaded = program;
  }
  return pocl.clGetProgramInfo(program, name, ASKED);
}

/* Intel's runtime makes this up from the layout of the arguments. Every value is taken to have 4 bytes. */
static cl_int opaque_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, QUERY) {
  cl_program program;
  cl_uint space;
  char text[32];
  pocl.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
  if (!entry_of(program)) return pocl.clGetKernelArgInfo(kernel, index, name, ASKED);
  // PoCL keeps no such information in a binary, so the kernel is taken to be (value, buffer, ...).
  space = index == 0 ? CL_KERNEL_ARG_ADDRESS_PRIVATE : CL_KERNEL_ARG_ADDRESS_GLOBAL;
  snprintf(text, sizeof text, "arg%u", index);
  switch (name) {
    case CL_KERNEL_ARG_NAME: return TEXT(text);
    case CL_KERNEL_ARG_TYPE_NAME: return TEXT(index == 0 ? "__opaque;4" : "__opaque_ptr;8");
    case CL_KERNEL_ARG_TYPE_QUALIFIER: return NUMBER(cl_ulong, CL_KERNEL_ARG_TYPE_NONE);
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER: return NUMBER(cl_uint, space);
    default:
      return NUMBER(cl_uint, index == 0 ? CL_KERNEL_ARG_ACCESS_NONE : CL_KERNEL_ARG_ACCESS_READ_WRITE);
  }
}

/* Commands. All of them end in these parameters. */
#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event
#define AWAITED waits, wait_list, event

static cl_int fill_if_watched(cl_command_queue queue, cl_mem buffer, const void *pattern,
                              size_t pattern_size, size_t offset, size_t length, EVENTS) {
  if (!event) return CL_SUCCESS;
  return pocl.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, length, AWAITED);
}

static cl_int profile_in_ticks(cl_event event, cl_profiling_info name, QUERY) {
  cl_int status = pocl.clGetEventProfilingInfo(event, name, ASKED);
  if (status == CL_SUCCESS && value) *(cl_ulong *)value = (__uint128_t)*(cl_ulong *)value * 3 / 125;
  return status;
}

static cl_int copy_only_to_start(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                 const size_t *origin, const size_t *region, size_t offset, EVENTS) {
  if (offset > 0) return pocl.clEnqueueMarkerWithWaitList(queue, AWAITED);
  return pocl.clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset, AWAITED);
}

static cl_int launch_if_it_fits(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                const size_t *offset, const size_t *global, const size_t *local,
                                EVENTS) {
  cl_ulong used = 0;
  pocl.clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof used, &used, NULL);
  if (used > SMALL_LOCAL_MEMORY) return CL_OUT_OF_RESOURCES;
  return pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, AWAITED);
}

static cl_mem no_image(cl_context, cl_mem_flags, const cl_image_format *, const cl_image_desc *,
                       void *, cl_int *status) {
  if (status) *status = CL_INVALID_OPERATION;
  return NULL;
}

static void replace_slots(cl_icd_dispatch *table) {
  uintptr_t page = (uintptr_t)table & -(uintptr_t)getpagesize();
  mprotect((void *)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE);
  pocl = *table;
  table->clGetPlatformInfo = platform_info;
  table->clGetDeviceInfo = device_info;
  table->clCreateProgramWithSource = with_source;
  table->clCreateProgramWithBinary = with_binary;
  table->clBuildProgram = build;
  table->clGetProgramInfo = program_info;
  if (HAS("small")) table->clCreateImage = no_image, table->clEnqueueNDRangeKernel = launch_if_it_fits;
  if (HAS("apple"))
    table->clEnqueueFillBuffer = fill_if_watched, table->clGetEventProfilingInfo = profile_in_ticks;
  if (HAS("rusticl"))
    table->clLinkProgram = fail_to_link, table->clEnqueueCopyImageToBuffer = copy_only_to_start;
  if (HAS("intel-gpu")) table->clGetKernelArgInfo = opaque_argument_info;
  if (HAS("refuses-to-compile"))
    table->clCompileProgram = compile, table->clGetProgramBuildInfo = build_info;
}

static void *(*pocl_address_of)(const char *);

__attribute__((constructor)) static void start(void) {
  const char *list = getenv("STAND_IN");
  snprintf(behaviours, sizeof behaviours, ",%s,", list ? list : "");
  if (HAS("small")) setenv("POCL_MAX_WORK_GROUP_SIZE", SMALL_GROUP, 1);
  pocl_address_of = dlsym(dlopen(POCL, RTLD_NOW), "clGetExtensionFunctionAddress");
  cl_platform_id platform;
  ((cl_int(*)(cl_uint, cl_platform_id *, cl_uint *))pocl_address_of("clIcdGetPlatformIDsKHR"))(
      1, &platform, NULL);
  replace_slots(*(cl_icd_dispatch **)platform);
}

void *clGetExtensionFunctionAddress(const char *name) { return pocl_address_of(name); }
