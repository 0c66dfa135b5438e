/*
 * An OpenCL driver that has faults on demand. PoCL does the work: every object that PoCL makes is
 * pointed at our dispatch table, a copy of PoCL's with hooks in it, so both routes reach the hooks.
 *
 * Variables say what the driver is (index.ts sets them), and the test_icd_* functions what it does
 * next (control.js calls them). To hook another function, write it below and add a HOOK line.
 */
#define _GNU_SOURCE
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static cl_icd_dispatch pocl;   /* PoCL's functions. */
static cl_icd_dispatch hooked; /* The same, with our hooks. */
static void *published;        /* The table that objects point to. */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value ? value : "";
}

static bool table_is(const char *shape) { return !strcmp(variable("TEST_ICD_TABLE"), shape); }

/* The ledger: which objects exist. */

enum kind { CONTEXT, QUEUE, MEMORY, PROGRAM, KERNEL, EVENT, KINDS };

struct object {
  struct object *next;
  void *handle;
  cl_int failure;         /* An event's final status; for a queue, that of its next event. */
  int enqueued, ended;    /* A queue's commands, and how many of them the host has seen end. */
  cl_command_queue queue; /* An event's queue, */
  int position;           /* and its place there. */
};

static struct object *live[KINDS];

/* control.js reads this as an array of int. */
static struct {
  int created[KINDS], released[KINDS];
  int stray_releases, refusals, most_outstanding;
} ledger;

void test_icd_ledger(void *copy) {
  pthread_mutex_lock(&lock);
  memcpy(copy, &ledger, sizeof ledger);
  pthread_mutex_unlock(&lock);
}

/* The link to an object, or else the null at the end of the list. Call it with the lock. */
static struct object **find(enum kind kind, void *handle) {
  struct object **link = &live[kind];
  while (*link && (*link)->handle != handle) link = &(*link)->next;
  return link;
}

static void *adopt(enum kind kind, void *handle) {
  if (!handle) return NULL;
  *(void **)handle = published;
  struct object *object = malloc(sizeof *object);
  pthread_mutex_lock(&lock);
  *object = (struct object){.next = live[kind], .handle = handle};
  live[kind] = object;
  ledger.created[kind]++;
  pthread_mutex_unlock(&lock);
  return handle;
}

/* Returns false for an object that does not exist. Retains are not counted. */
static bool forget(enum kind kind, void *handle) {
  pthread_mutex_lock(&lock);
  struct object **link = find(kind, handle), *object = *link;
  bool existed = object;
  if (existed) {
    *link = object->next;
    free(object);
    ledger.released[kind]++;
  } else {
    ledger.stray_releases++;
  }
  pthread_mutex_unlock(&lock);
  return existed;
}

/* Faults. Each waits for the next call of one hooked function, and happens once. */

enum effect { REFUSE, FAIL_ON_DEVICE, DELAY };

static struct fault {
  char call[64];
  enum effect effect;
  int value; /* A status, or milliseconds. */
} faults[16];

void test_icd_inject(const char *call, enum effect effect, int value) {
  pthread_mutex_lock(&lock);
  struct fault *fault = faults;
  while (fault->value)
    if (++fault == faults + COUNT(faults)) abort();
  *fault = (struct fault){.effect = effect, .value = value};
  strncpy(fault->call, call, sizeof fault->call - 1);
  pthread_mutex_unlock(&lock);
}

/* The value of a waiting fault, or zero. */
static int take_fault(const char *call, enum effect effect) {
  int value = 0;
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < COUNT(faults) && !value; i++) {
    if (faults[i].effect != effect || strcmp(faults[i].call, call)) continue;
    value = faults[i].value;
    faults[i].value = 0;
  }
  pthread_mutex_unlock(&lock);
  return value;
}

static cl_int refuse(cl_int status) {
  pthread_mutex_lock(&lock);
  ledger.refusals++;
  pthread_mutex_unlock(&lock);
  return status;
}

/* Hooks start here. Returns the status to refuse the call with, or zero. */
static cl_int enter(const char *call) {
  int delay = take_fault(call, DELAY);
  if (delay > 0) usleep(delay * 1000);
  /* A negative delay lasts until some call has been refused. */
  while (delay < 0 && !__atomic_load_n(&ledger.refusals, __ATOMIC_RELAXED)) usleep(1000);
  cl_int status = take_fault(call, REFUSE);
  return status ? refuse(status) : CL_SUCCESS;
}

/* Platforms and devices. The platforms are ours; the devices are PoCL's, in disguise. */

static struct platform {
  void *dispatch, *dispatch_data;
  const char *name;
} platforms[] = {{.name = "First test platform"}, {.name = "Second test platform"}};

static struct device {
  cl_device_id handle;
  struct platform *platform;
  cl_device_type type;
  cl_bool available, has_compiler;
  cl_ulong max_allocation;
} devices[8];

static cl_uint platform_count = 1, device_count;

static cl_int answer(const void *data, size_t length, size_t size, void *value, size_t *size_out) {
  if (value && size < length) return CL_INVALID_VALUE;
  if (value) memcpy(value, data, length);
  if (size_out) *size_out = length;
  return CL_SUCCESS;
}

#define ANSWER(field) answer(&(field), sizeof(field), size, value, size_out)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, size, value, size_out)

static const char *version(void) { return table_is("1.2") ? "OpenCL 1.2 test" : "OpenCL 3.0 test"; }

/* With this name for its device, the driver stands in for Intel's FPGA runtime. */
static const char *intel_device(void) { return variable("TEST_ICD_INTEL_DEVICE"); }

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t size,
                                void *value, size_t *size_out) {
  switch (name) {
  case CL_PLATFORM_NAME: return ANSWER_TEXT(((struct platform *)platform)->name);
  case CL_PLATFORM_VENDOR: return ANSWER_TEXT("clhost");
  case CL_PLATFORM_VERSION: return ANSWER_TEXT(version());
  case CL_PLATFORM_PROFILE: return ANSWER_TEXT("FULL_PROFILE");
  case CL_PLATFORM_EXTENSIONS: return ANSWER_TEXT("cl_khr_icd");
  case CL_PLATFORM_ICD_SUFFIX_KHR: return ANSWER_TEXT(*intel_device() ? "IntelFPGA" : "TEST");
  default: return CL_INVALID_VALUE;
  }
}

/* Like PoCL, but for longer: the first caller starts the devices, and others find none meanwhile. */
static bool is_starting(void) {
  static atomic_bool begun, done;
  if (atomic_exchange(&begun, true)) return !done;
  usleep(atoi(variable("TEST_ICD_START_MS")) * 1000);
  done = true;
  return false;
}

static cl_int get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                             cl_device_id *list, cl_uint *count_out) {
  if (is_starting()) return CL_DEVICE_NOT_FOUND;
  if (type == CL_DEVICE_TYPE_ALL) type &= ~CL_DEVICE_TYPE_CUSTOM;
  cl_uint count = 0;
  for (struct device *device = devices; device < devices + device_count; device++) {
    if (device->platform != (void *)platform || !(device->type & type)) continue;
    if (list && count < room) list[count] = device->handle;
    count++;
  }
  if (count_out) *count_out = count;
  return count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

/* PoCL's grows with the machine. */
static const cl_ulong memory_size = 8ULL << 30;

static cl_int get_device_info(cl_device_id handle, cl_device_info name, size_t size, void *value,
                              size_t *size_out) {
  struct device *device = devices;
  while (device->handle != handle)
    if (++device == devices + device_count) return CL_INVALID_DEVICE;
  if (name == CL_DEVICE_NAME && *intel_device()) return ANSWER_TEXT(intel_device());
  switch (name) {
  case CL_DEVICE_PLATFORM: return ANSWER(device->platform);
  case CL_DEVICE_TYPE: return ANSWER(device->type);
  case CL_DEVICE_VERSION: return ANSWER_TEXT(version());
  case CL_DEVICE_BUILT_IN_KERNELS: return ANSWER_TEXT("negate");
  case CL_DEVICE_AVAILABLE: return ANSWER(device->available);
  case CL_DEVICE_COMPILER_AVAILABLE: return ANSWER(device->has_compiler);
  case CL_DEVICE_GLOBAL_MEM_SIZE: return ANSWER(memory_size);
  case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return ANSWER(device->max_allocation);
  default: return pocl.clGetDeviceInfo(handle, name, size, value, size_out);
  }
}

/* Messages, which go to the latest context. */

typedef void notify_function(const char *, const void *, size_t, void *);

static notify_function *notify;
static void *notify_data;

/* It holds the lock that all hooks take, as a driver may. */
void test_icd_notify(const char *message) {
  pthread_mutex_lock(&lock);
  if (notify) notify(message, NULL, 0, notify_data);
  pthread_mutex_unlock(&lock);
}

static void *repeat_message(void *message) {
  for (;; usleep(200)) test_icd_notify(message);
  return NULL;
}

/* Repeats a message from a thread of the driver's, for as long as the process lives. */
void test_icd_chatter(const char *message) {
  pthread_t thread;
  pthread_create(&thread, NULL, repeat_message, strdup(message));
  pthread_detach(thread);
}

/* A driver tidies up at exit, and needs its lock for that. */
__attribute__((destructor)) static void unload(void) {
  pthread_mutex_lock(&lock);
  notify = NULL;
  pthread_mutex_unlock(&lock);
}

/* Making and releasing objects. */

/* The body of a hook whose last parameter is `status`. */
#define CREATE(kind, call, ...)                                                                    \
  cl_int refusal = enter(#call);                                                                   \
  if (refusal && status) *status = refusal;                                                        \
  return refusal ? NULL : adopt(kind, pocl.call(__VA_ARGS__, status))

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *list, notify_function *callback, void *data,
                                 cl_int *status) {
  /* They name our platform, which PoCL does not know, so it gets none. */
  (void)properties;
  pthread_mutex_lock(&lock);
  notify = callback;
  notify_data = data;
  pthread_mutex_unlock(&lock);
  CREATE(CONTEXT, clCreateContext, NULL, count, list, NULL, NULL);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *status) {
  CREATE(QUEUE, clCreateCommandQueue, context, device, properties);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *status) {
  CREATE(MEMORY, clCreateBuffer, context, flags, size, host);
}

static cl_mem create_sub_buffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                                const void *region, cl_int *status) {
  CREATE(MEMORY, clCreateSubBuffer, buffer, flags, type, region);
}

static cl_program program_from_source(cl_context context, cl_uint count, const char **texts,
                                      const size_t *lengths, cl_int *status) {
  CREATE(PROGRAM, clCreateProgramWithSource, context, count, texts, lengths);
}

/* No packaged PoCL has the code of the built-in kernels that it lists, so this is one of ours. */
static cl_program program_from_built_in(cl_context context, cl_uint count, const cl_device_id *list,
                                        const char *names, cl_int *status) {
  (void)count, (void)list, (void)names;
  const char *source = "kernel void negate(global int *x) { x[0] = -x[0]; }";
  CREATE(PROGRAM, clCreateProgramWithSource, context, 1, &source, NULL);
}

static cl_program program_from_binary(cl_context context, cl_uint count, const cl_device_id *list,
                                      const size_t *lengths, const unsigned char **binaries,
                                      cl_int *statuses, cl_int *status) {
  /* As a board, it takes an ELF container that has a binary of PoCL's for its bitstream. */
  const unsigned char *inner = *intel_device() ? memmem(*binaries, *lengths, "poclbin", 7) : NULL;
  const size_t rest = inner ? *lengths - (size_t)(inner - *binaries) : 0;
  if (inner) binaries = &inner, lengths = &rest;
  CREATE(PROGRAM, clCreateProgramWithBinary, context, count, list, lengths, binaries, statuses);
}

static cl_int create_kernels(cl_program program, cl_uint room, cl_kernel *list, cl_uint *count_out) {
  cl_uint count = 0;
  cl_int status = enter("clCreateKernelsInProgram");
  if (!status) status = pocl.clCreateKernelsInProgram(program, room, list, &count);
  for (cl_uint i = 0; !status && list && i < count; i++) adopt(KERNEL, list[i]);
  if (count_out) *count_out = count;
  return status;
}

#define RELEASE(hook, type, kind, call, invalid)                                                   \
  static cl_int hook(type handle) {                                                                \
    cl_int refusal = enter(#call);                                                                 \
    return refusal ? refusal : forget(kind, handle) ? pocl.call(handle) : invalid;                 \
  }

RELEASE(release_context, cl_context, CONTEXT, clReleaseContext, CL_INVALID_CONTEXT)
RELEASE(release_queue, cl_command_queue, QUEUE, clReleaseCommandQueue, CL_INVALID_COMMAND_QUEUE)
RELEASE(release_memory, cl_mem, MEMORY, clReleaseMemObject, CL_INVALID_MEM_OBJECT)
RELEASE(release_program, cl_program, PROGRAM, clReleaseProgram, CL_INVALID_PROGRAM)
RELEASE(release_kernel, cl_kernel, KERNEL, clReleaseKernel, CL_INVALID_KERNEL)
RELEASE(release_event, cl_event, EVENT, clReleaseEvent, CL_INVALID_EVENT)

/* Commands. */

static atomic_int buffer_room;
static atomic_bool stalling;
static cl_event gate;

/* Memory is taken at first use: commands are refused while more buffers than this exist. */
void test_icd_limit_buffers(int count) { buffer_room = count; }

/* The queue of the next command runs nothing more until test_icd_resume. */
void test_icd_stall(void) { stalling = true; }

void test_icd_resume(void) {
  pocl.clSetUserEventStatus(gate, CL_COMPLETE);
  pocl.clReleaseEvent(gate);
}

static cl_int before_command(const char *call, cl_command_queue queue) {
  cl_int refusal = enter(call);
  if (refusal) return refusal;
  pthread_mutex_lock(&lock);
  bool full = buffer_room && ledger.created[MEMORY] - ledger.released[MEMORY] > buffer_room;
  pthread_mutex_unlock(&lock);
  if (full && !strstr(call, "Marker")) return refuse(CL_MEM_OBJECT_ALLOCATION_FAILURE);
  if (!atomic_exchange(&stalling, false)) return CL_SUCCESS;
  cl_context context;
  pocl.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
  gate = pocl.clCreateUserEvent(context, NULL);
  return pocl.clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
}

/* A command that has no event of its own shows its failure in the queue's next event. */
static void after_command(cl_command_queue handle, cl_event *event_out, cl_int failure) {
  if (event_out) adopt(EVENT, *event_out);
  pthread_mutex_lock(&lock);
  struct object *queue = *find(QUEUE, handle);
  int outstanding = ++queue->enqueued - queue->ended;
  if (outstanding > ledger.most_outstanding) ledger.most_outstanding = outstanding;
  if (failure) queue->failure = failure;
  if (event_out) {
    struct object *event = *find(EVENT, *event_out);
    event->queue = handle;
    event->position = queue->enqueued;
    event->failure = queue->failure;
    queue->failure = CL_SUCCESS;
  }
  pthread_mutex_unlock(&lock);
}

/* How every enqueue's parameters end, and its body. A command that is to fail does nothing. */
#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event
#define ENQUEUE(call, ...)                                                                         \
  cl_int status = before_command(#call, queue);                                                    \
  if (status) return status;                                                                       \
  cl_int failure = take_fault(#call, FAIL_ON_DEVICE);                                              \
  status = failure ? pocl.clEnqueueMarkerWithWaitList(queue, waits, wait_list, event)              \
                   : pocl.call(__VA_ARGS__, waits, wait_list, event);                              \
  if (!status) after_command(queue, event, failure);                                               \
  return status

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                             const size_t *offset, const size_t *global, const size_t *local,
                             EVENTS) {
  ENQUEUE(clEnqueueNDRangeKernel, queue, kernel, dimensions, offset, global, local);
}

static cl_int enqueue_read(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *host, EVENTS) {
  ENQUEUE(clEnqueueReadBuffer, queue, buffer, blocking, offset, size, host);
}

static cl_int enqueue_write(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void *host, EVENTS) {
  ENQUEUE(clEnqueueWriteBuffer, queue, buffer, blocking, offset, size, host);
}

static cl_int enqueue_fill(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_size, size_t offset, size_t size, EVENTS) {
  ENQUEUE(clEnqueueFillBuffer, queue, buffer, pattern, pattern_size, offset, size);
}

static cl_int enqueue_copy(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, EVENTS) {
  ENQUEUE(clEnqueueCopyBuffer, queue, from, to, from_offset, to_offset, size);
}

static cl_int enqueue_marker(cl_command_queue queue, EVENTS) {
  ENQUEUE(clEnqueueMarkerWithWaitList, queue);
}

static cl_int flush(cl_command_queue queue) {
  cl_int refusal = enter("clFlush");
  return refusal ? refusal : pocl.clFlush(queue);
}

static cl_int get_event_info(cl_event handle, cl_event_info name, size_t size, void *value,
                             size_t *size_out) {
  cl_int status = enter("clGetEventInfo");
  if (!status) status = pocl.clGetEventInfo(handle, name, size, value, size_out);
  bool is_state = !status && value && name == CL_EVENT_COMMAND_EXECUTION_STATUS;
  if (!is_state || *(cl_int *)value != CL_COMPLETE) return status;
  pthread_mutex_lock(&lock);
  struct object *event = *find(EVENT, handle), *queue = event ? *find(QUEUE, event->queue) : NULL;
  if (event) *(cl_int *)value = event->failure;
  if (queue && queue->ended < event->position) queue->ended = event->position;
  pthread_mutex_unlock(&lock);
  return status;
}

/* The dispatch table, and the way in. */

static const char *const slot_names[] = {SLOT_NAMES};

static void **slot(const char *name) {
  for (size_t i = 0; i < COUNT(slot_names) && i < sizeof hooked / sizeof(void *); i++)
    if (!strcmp(slot_names[i], name)) return (void **)&hooked + i;
  return NULL;
}

static cl_int first_status(void) { return CL_INVALID_VALUE; }
static cl_int second_status(void) { return CL_INVALID_CONTEXT; }

/* Each platform has its own clTerminateContextKHR, which a test can tell by its status. */
static void *extension_function(cl_platform_id platform, const char *name) {
  if (strcmp(name, "clTerminateContextKHR")) return NULL;
  return (void *)platform == platforms ? first_status : second_status;
}

static void hook_functions(void) {
#define HOOK(call, hook) hooked.call = hook
  hooked = pocl;
  HOOK(clGetPlatformInfo, get_platform_info);
  HOOK(clGetExtensionFunctionAddressForPlatform, extension_function);
  HOOK(clGetDeviceIDs, get_device_ids);
  HOOK(clGetDeviceInfo, get_device_info);
  HOOK(clCreateContext, create_context);
  HOOK(clCreateCommandQueue, create_queue);
  HOOK(clCreateBuffer, create_buffer);
  HOOK(clCreateSubBuffer, create_sub_buffer);
  HOOK(clCreateProgramWithSource, program_from_source);
  HOOK(clCreateProgramWithBuiltInKernels, program_from_built_in);
  HOOK(clCreateProgramWithBinary, program_from_binary);
  HOOK(clCreateKernelsInProgram, create_kernels);
  HOOK(clReleaseContext, release_context);
  HOOK(clReleaseCommandQueue, release_queue);
  HOOK(clReleaseMemObject, release_memory);
  HOOK(clReleaseProgram, release_program);
  HOOK(clReleaseKernel, release_kernel);
  HOOK(clReleaseEvent, release_event);
  HOOK(clEnqueueNDRangeKernel, enqueue_kernel);
  HOOK(clEnqueueReadBuffer, enqueue_read);
  HOOK(clEnqueueWriteBuffer, enqueue_write);
  HOOK(clEnqueueFillBuffer, enqueue_fill);
  HOOK(clEnqueueCopyBuffer, enqueue_copy);
  HOOK(clEnqueueMarkerWithWaitList, enqueue_marker);
  HOOK(clFlush, flush);
  HOOK(clGetEventInfo, get_event_info);
  void **lacking = slot(variable("TEST_ICD_LACKS"));
  if (lacking) *lacking = NULL;
}

/* The table ends at a page that cannot be read, so that looking past it crashes. */
static void publish_table(void) {
  size_t page = sysconf(_SC_PAGESIZE);
  size_t size = table_is("1.2") ? offsetof(cl_icd_dispatch, clCreateCommandQueueWithProperties)
                                : sizeof hooked;
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_NONE);
  published = pages + page - size;
  if (!table_is("icd2")) memcpy(published, &hooked, size);
  if (table_is("icd2") || table_is("icd1+2")) {
    const uint64_t tag = 0x4F50454E434C3331; /* CL_ICD2_TAG_KHR */
    memcpy((char *)published + offsetof(cl_icd_dispatch, clGetPlatformIDs), &tag, sizeof tag);
    memcpy((char *)published + offsetof(cl_icd_dispatch, clUnloadCompiler), &tag, sizeof tag);
  }
  for (size_t i = 0; i < COUNT(platforms); i++) platforms[i].dispatch = published;
}

/* TEST_ICD_DEVICES has words for each device: "cpu, gpu unavailable, gpu max-allocation=4096". */
static void disguise_devices(cl_platform_id platform) {
  cl_device_id handles[COUNT(devices)];
  cl_uint count = 0;
  pocl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT(handles), handles, &count);
  char *list = strdup(variable("TEST_ICD_DEVICES")), *rest = list;
  for (char *words; (words = strsep(&rest, ",")) && *words; device_count++) {
    if (device_count == count || device_count == COUNT(devices)) abort();
    const char *limit = strstr(words, "max-allocation=");
    bool second = strstr(words, "second-platform");
    if (second) platform_count = 2;
    devices[device_count] = (struct device){
        .handle = handles[device_count],
        .platform = &platforms[second],
        .type = strstr(words, "gpu")           ? CL_DEVICE_TYPE_GPU
                : strstr(words, "accelerator") ? CL_DEVICE_TYPE_ACCELERATOR
                : strstr(words, "custom")      ? CL_DEVICE_TYPE_CUSTOM
                                               : CL_DEVICE_TYPE_CPU,
        .available = !strstr(words, "unavailable"),
        .has_compiler = !strstr(words, "no-compiler"),
        .max_allocation = limit ? atoll(strchr(limit, '=') + 1) : 128 << 20,
    };
    *(void **)handles[device_count] = published;
  }
  free(list);
}

static void start(void) {
  void *library = dlopen(variable("TEST_ICD_POCL"), RTLD_NOW);
  if (!library) abort();
  void *(*lookup)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
  cl_platform_id platform;
  ((clIcdGetPlatformIDsKHR_fn)lookup("clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
  pocl = **(cl_icd_dispatch **)platform;
  hook_functions();
  publish_table();
  disguise_devices(platform);
}

static cl_int get_platform_ids(cl_uint room, cl_platform_id *list, cl_uint *count_out) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  for (cl_uint i = 0; list && i < room && i < platform_count; i++) list[i] = (void *)&platforms[i];
  if (count_out) *count_out = platform_count;
  return CL_SUCCESS;
}

static void *function_for_platform(cl_platform_id platform, const char *name) {
  return slot(name) ? *slot(name) : extension_function(platform, name);
}

/* PoCL's objects have no room for dispatch data, so there is no clIcdSetPlatformDispatchDataKHR. */
void *clGetExtensionFunctionAddress(const char *name) {
  if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return get_platform_ids;
  if (!strcmp(name, "clGetPlatformInfo")) return get_platform_info;
  bool is_icd2 = table_is("icd2") || table_is("icd1+2");
  if (is_icd2 && !strcmp(name, "clIcdGetFunctionAddressForPlatformKHR")) return function_for_platform;
  return NULL;
}
