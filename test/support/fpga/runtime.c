/*
 * A stand-in for Intel's FPGA runtime, which drives board.c. It has the habits of the real one that clhost
 * must live with, each under a comment that starts with "Habit", and aborts where that one crashes. The
 * tests in test/board/intel run on both, which keeps them alike. Its queues are all in order.
 */
#define _GNU_SOURCE
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "mmd.h"
#include <CL/cl_icd.h>
#include <assert.h>
#include <elf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MiB = 1 << 20, PRELOADED = 3, PIPE_FULL = -1111, PIPE_EMPTY = -1112, MOST = 16 };

static cl_icd_dispatch table;
#define OBJECT cl_icd_dispatch *dispatch; int references
#define NEW(type, ...) memcpy(malloc(sizeof(struct type)), &(struct type){&table, 1, __VA_ARGS__}, sizeof(struct type))

struct _cl_platform_id { OBJECT; } platform = {&table};

static struct _cl_device_id {
  OBJECT;
  int handle, opened, mode, is_offline;
  char name[64], hash[64], outline[256];
  /* The program that the board holds, and the one that it will once all launches have started. */
  cl_program loaded, last;
  cl_event running[MOST];
  atomic_ulong exceptions;
  void (*on_exception)(cl_ulong, const void *, size_t, void *), *exception_data;
} devices[3];

struct _cl_context {
  OBJECT;
  int mode, is_eager, count;
  cl_device_id devices[2];
  void (*notify)(const char *, const void *, size_t, void *), *data;
};

struct _cl_program {
  OBJECT;
  cl_context context;
  cl_device_id device;
  char *bitstream, description[ROM_SIZE], outline[256], hash[64];
  int named_channels[2];
};

struct _cl_kernel { OBJECT; cl_program program; int index; char name[32], letters[8]; cl_ulong values[8]; };

struct _cl_mem {
  OBJECT;
  cl_context context;
  cl_mem_flags flags;
  size_t size, origin, address;
  int bank, memory;
  /* Its bytes are at `host` unless it `is_on` the device where it has its address. */
  char *host;
  int is_on, is_mapped;
  cl_device_id device;
  cl_mem parent, next;
  /* For a pipe. */
  cl_kernel kernel;
  int channel;
};

struct _cl_command_queue { OBJECT; cl_context context; cl_device_id device; cl_event first, last; cl_command_queue next; };

struct _cl_event {
  OBJECT;
  cl_command_queue queue;
  /* Gives the new status. */
  int (*start)(cl_event);
  cl_mem from, to;
  size_t from_at, to_at, size;
  char *host;
  cl_kernel kernel;
  cl_program program;
  const char *name;
  cl_ulong values[8], times[4];
  atomic_int status;
  cl_event next;
};

static cl_mem memories;
static cl_command_queue queues;

/* Habit: one lock serves all calls, and is held while a board is programmed. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static void unlock(int *) { pthread_mutex_unlock(&lock); }
#define LOCKED __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)

static cl_int complain(cl_context context, cl_int status, const char *message) {
  if (context->notify) context->notify(message, NULL, 0, context->data);
  return status;
}

#define GIVE(code, object) return (status ? *status = (code) : (code)), (void *)(object)
#define QUERY size_t room, void *value, size_t *size
#define TEXT(text) answer(text, strlen(text) + 1, room, value, size)
#define NUMBER(type, ...) answer((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), room, value, size)

static cl_int answer(const void *data, size_t length, QUERY) {
  if (value && room < length) return CL_INVALID_VALUE;
  if (value) memcpy(value, data, length);
  if (size) *size = length;
  return CL_SUCCESS;
}

static cl_ulong now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ul + time.tv_nsec;
}

/* Boards and contexts */

static int is_simulator(void) { return getenv("CL_CONTEXT_MPSIM_DEVICE_INTELFPGA") != NULL; }

static void on_interrupt(int handle, void *data) {
  cl_device_id device = data;
  for (int i = 0; i < MOST; i++) {
    uint32_t finished;
    aocl_mmd_read(handle, NULL, 4, &finished, REGISTERS, WINDOW + i * KERNEL_SIZE + FINISHED);
    if (finished) device->running[i]->times[3] = now(), device->running[i]->status = CL_COMPLETE;
  }
}

static void on_exception(int, struct exception *exception, void *data) {
  ((cl_device_id)data)->exceptions |= exception->kind;
}

static int open_board(cl_device_id device) {
  assert(!device->is_offline); // Habit: it lists an offline board that it cannot describe.
  if (device->opened > 0) return device->opened++, 1;
  char name[8], rom[ROM_SIZE];
  sprintf(name, "mock%d", (int)(device - devices));
  if ((device->handle = aocl_mmd_open(name)) < 0) return 0;
  aocl_mmd_read(device->handle, NULL, ROM_SIZE, rom, REGISTERS, ROM);
  sscanf(rom, "%*s %*s %63s %63s", device->hash, device->name);
  strcpy(device->outline, mock_outline(device - devices));
  aocl_mmd_set_interrupt_handler(device->handle, on_interrupt, device);
  aocl_mmd_set_device_interrupt_handler(device->handle, on_exception, device);
  return ++device->opened;
}

static cl_int platform_ids(cl_uint, cl_platform_id *list, cl_uint *count) {
  if (list) *list = &platform;
  if (count) *count = 1;
  return CL_SUCCESS;
}

static const char version[] = "OpenCL 1.0 Intel(R) FPGA SDK for OpenCL(TM), Version 2025.1";
/* Habit: it has host pipes, but does not list them. */
static const char extensions[] = "cl_khr_icd cl_intel_program_scope_host_pipe cl_intel_global_variable_access";

static cl_int platform_info(cl_platform_id, cl_platform_info name, QUERY) {
  switch (name) {
    case CL_PLATFORM_NAME: return TEXT("Intel(R) FPGA SDK for OpenCL(TM)");
    case CL_PLATFORM_VENDOR: return TEXT("Intel(R) Corporation");
    case CL_PLATFORM_VERSION: return TEXT(version);
    case CL_PLATFORM_PROFILE: return TEXT("EMBEDDED_PROFILE");
    case CL_PLATFORM_EXTENSIONS: return TEXT(extensions);
    case CL_PLATFORM_ICD_SUFFIX_KHR: return TEXT("IntelFPGA");
    default: return CL_INVALID_VALUE;
  }
}

static cl_int device_ids(cl_platform_id, cl_device_type type, cl_uint room, cl_device_id *list, cl_uint *count) {
  LOCKED;
  if (type != CL_DEVICE_TYPE_ALL && type != CL_DEVICE_TYPE_ACCELERATOR) return CL_DEVICE_NOT_FOUND;
  const cl_uint boards = atoi(getenv("MOCK_BOARDS")), all = boards + !!getenv("CL_CONTEXT_OFFLINE_DEVICE_INTELFPGA");
  for (cl_uint i = 0; i < all; i++) {
    devices[i].dispatch = &table, devices[i].is_offline = i == boards;
    if (i < room) list[i] = &devices[i];
  }
  if (count) *count = all;
  return CL_SUCCESS;
}

static cl_int board_info(cl_device_id device, cl_device_info name, QUERY) {
  char text[256] = "", part[256] = "";
  float degrees;
  switch (name) {
    case CL_DEVICE_NAME:
      aocl_mmd_get_info(device->handle, BOARD_NAME, 64, part, NULL);
      return sprintf(text, "%.64s : %.64s", device->name, part), TEXT(text);
    case CL_DEVICE_BUILT_IN_KERNELS:
      strcpy(part, device->outline);
      for (char *rest = part, *kernel; (kernel = strsep(&rest, " "));)
        strcat(strcat(text, strsep(&kernel, ":")), rest ? ";" : "");
      return TEXT(text);
    case 0x40f3: return aocl_mmd_get_info(device->handle, TEMPERATURE, 4, &degrees, NULL), NUMBER(cl_int, degrees);
    case CL_DEVICE_VERSION: return TEXT(version);
    case CL_DRIVER_VERSION: return TEXT("2025.1");
    case CL_DEVICE_EXTENSIONS: return TEXT(extensions);
    case CL_DEVICE_OPENCL_C_VERSION: return TEXT("OpenCL C 1.0 ");
    case CL_DEVICE_PLATFORM: return NUMBER(void *, &platform);
    case CL_DEVICE_TYPE: return NUMBER(cl_ulong, CL_DEVICE_TYPE_ACCELERATOR);
    case CL_DEVICE_QUEUE_PROPERTIES: return NUMBER(cl_ulong, CL_QUEUE_PROFILING_ENABLE);
    case CL_DEVICE_GLOBAL_MEM_SIZE: return NUMBER(cl_ulong, 320 * MiB);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return NUMBER(cl_ulong, 256 * MiB - 1024);
    case CL_DEVICE_LOCAL_MEM_SIZE: case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: return NUMBER(cl_ulong, 16384);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return NUMBER(size_t, INT32_MAX);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return NUMBER(size_t, INT32_MAX, INT32_MAX, INT32_MAX);
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: return NUMBER(cl_uint, 3);
    case CL_DEVICE_ADDRESS_BITS: return NUMBER(cl_uint, 64);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return NUMBER(cl_uint, 8192);
    case CL_DEVICE_PIPE_MAX_PACKET_SIZE: return NUMBER(cl_uint, 1024);
    case CL_DEVICE_AVAILABLE: case CL_DEVICE_ENDIAN_LITTLE: case CL_DEVICE_MAX_COMPUTE_UNITS: return NUMBER(cl_uint, 1);
    // Zeros do for the other numbers and texts of OpenCL 1.1.
    default: return name > CL_DEVICE_OPENCL_C_VERSION ? CL_INVALID_VALUE : answer(text, room && room < 8 ? room : 8, room, value, size);
  }
}

/* Habit: a query opens the board, and fails if that does. */
static cl_int device_info(cl_device_id device, cl_device_info name, QUERY) {
  LOCKED;
  if (!open_board(device)) return CL_DEVICE_NOT_AVAILABLE;
  const cl_int status = board_info(device, name, room, value, size);
  return device->opened--, status;
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *list,
                                 void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status) {
  LOCKED;
  // Habit: only the variable turns eager programming off.
  const char *eager = getenv("AOCL_EAGERLY_LOAD_FIRST_BINARY");
  cl_context context = NEW(_cl_context, .is_eager = !eager || atoi(eager), .count = count, .notify = notify, .data = data);
  for (; properties && *properties; properties += 2)
    if (properties[0] == 0x40f0) context->mode = properties[1];
  for (cl_uint i = 0; i < count; i++) {
    if (list[i]->opened && list[i]->mode != context->mode) GIVE(CL_INVALID_VALUE, NULL);
    if (!open_board(context->devices[i] = list[i])) GIVE(CL_DEVICE_NOT_AVAILABLE, NULL);
    list[i]->mode = context->mode;
  }
  GIVE(CL_SUCCESS, context);
}

static cl_int retain(void *object) {
  LOCKED;
  return ((cl_platform_id)object)->references++, CL_SUCCESS;
}

/* Habit: a release of any program or context drops the bitstream of the one that is loaded. */
static void drop_bitstreams(cl_device_id device) {
  if (device->loaded) device->loaded->bitstream = NULL;
  if (device->last) device->last->bitstream = NULL;
}

static cl_int release_context(cl_context context) {
  LOCKED;
  if (--context->references > 0) return CL_SUCCESS;
  for (int i = 0; i < context->count; i++) drop_bitstreams(context->devices[i]), context->devices[i]->opened--;
  return CL_SUCCESS;
}

/* Memory */

static void transfer(cl_mem memory, int writes, void *host, size_t at, size_t size) {
  const int handle = memory->device->handle;
  const int failed = writes ? aocl_mmd_write(handle, NULL, size, host, MEMORY, memory->address + at)
                            : aocl_mmd_read(handle, NULL, size, host, MEMORY, memory->address + at);
  assert(!failed);
}

/* Habit: a buffer gets its address at its first use. */
static int place(cl_mem memory, cl_device_id device, int system) {
  const size_t start = system ? 256 * MiB : 1024, end = system ? 320 * MiB : 256 * MiB;
  if (memory->device == device && memory->address >= start && memory->address < end) return 1;
  size_t at = !system && memory->bank == 2 ? 128 * MiB : start;
  for (cl_mem other = memories; other;) {
    const int collides = other->device == device && other->address < at + memory->size && at < other->address + other->size;
    if (collides) at = (other->address + other->size + 1023) & -1024;
    other = collides ? memories : other->next;
  }
  if (at + memory->size > end) return 0;
  if (memory->is_on) transfer(memory, memory->is_on = 0, memory->host, 0, memory->size);
  return memory->device = device, memory->address = at, 1;
}

/* Habit: a sub-buffer is a copy. Its bytes reach its relatives only when one of them is used. */
static void merge_relatives(cl_mem memory) {
  const cl_mem root = memory->parent ? memory->parent : memory;
  for (cl_mem other = memories; other; other = other->next) {
    const int overlaps = other->origin < memory->origin + memory->size && memory->origin < other->origin + other->size;
    if ((other == root || other->parent == root) && overlaps && other->is_on)
      transfer(other, other->is_on = 0, other->host, 0, other->size);
  }
}

static void make_current(cl_mem memory) {
  if (memory->is_on) return;
  merge_relatives(memory);
  transfer(memory, memory->is_on = 1, memory->host, 0, memory->size);
}

static cl_mem listed(cl_mem memory) {
  memory->context->references++;
  return memory->next = memories, memories = memory;
}

static cl_mem create_buffer_with(cl_context context, const cl_ulong *properties, cl_mem_flags flags, size_t size,
                                 void *host, cl_int *status) {
  LOCKED;
  cl_mem memory = listed(NEW(_cl_mem, context, flags, size, .host = host ? host : calloc(size, 1)));
  for (; properties && *properties; properties += 2) *(*properties == 0x4213 ? &memory->bank : &memory->memory) = properties[1];
  GIVE(CL_SUCCESS, memory);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
  return create_buffer_with(context, NULL, flags, size, host, status);
}

static cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags, cl_buffer_create_type, const void *info, cl_int *status) {
  LOCKED;
  const cl_buffer_region *region = info;
  parent->references++;
  GIVE(CL_SUCCESS, listed(NEW(_cl_mem, parent->context, 0, region->size, region->origin,
                              .host = parent->host + region->origin, .parent = parent)));
}

static cl_int release_memory(cl_mem memory) {
  LOCKED;
  if (!memory || --memory->references > 0) return CL_SUCCESS;
  cl_mem *link = &memories;
  while (*link != memory) link = &(*link)->next;
  *link = memory->next;
  if (!memory->parent && !(memory->flags & CL_MEM_USE_HOST_PTR)) free(memory->host);
  return release_memory(memory->parent), release_context(memory->context);
}

/* Programs */

static char *section(const unsigned char *file, size_t length, const char *name) {
  const Elf32_Ehdr *header = (void *)file;
  if (length < sizeof *header || header->e_shoff + header->e_shnum * sizeof(Elf32_Shdr) > length) return NULL;
  const Elf32_Shdr *all = (void *)(file + header->e_shoff);
  for (int i = 0; i < header->e_shnum; i++)
    if (!strcmp((char *)file + all[header->e_shstrndx].sh_offset + all[i].sh_name, name))
      return strndup((char *)file + all[i].sh_offset, all[i].sh_size);
  return NULL;
}

static void bind_pipes(cl_device_id device) {
  for (cl_mem pipe = memories; pipe; pipe = pipe->next) {
    if (!pipe->kernel) continue;
    assert(pipe->kernel->program->references > 0); // Habit: it reads the program of every pipe that was bound.
    if (pipe->channel || pipe->kernel->program != device->loaded) continue;
    const int writes = pipe->flags & CL_MEM_HOST_WRITE_ONLY;
    pipe->channel = aocl_mmd_hostchannel_create(device->handle, writes ? "in" : "out", pipe->size, writes);
    pipe->device = device, pipe->address = -pipe->size - 1;
  }
}

/* Habit: after a failure it has no handle of the board, and takes the program for loaded. */
static int program_board(cl_program program) {
  cl_device_id device = program->device;
  device->last = program;
  assert(program->bitstream);
  const size_t size = strlen(program->bitstream);
  if (aocl_mmd_program(device->handle, program->bitstream, size, KEEP_MEMORY) < 0) {
    for (cl_mem memory = memories; memory; memory = memory->next)
      if (memory->device == device && memory->is_on) transfer(memory, 0, memory->host, 0, memory->size);
    if ((device->handle = aocl_mmd_program(device->handle, program->bitstream, size, 0)) < 0) return 0;
    for (cl_mem memory = memories; memory; memory = memory->next)
      if (memory->device == device && memory->is_on) transfer(memory, 1, memory->host, 0, memory->size);
  }
  strcpy(device->hash, program->hash), strcpy(device->outline, program->outline);
  return device->loaded = program, bind_pipes(device), 1;
}

static cl_program program_of_board(cl_context context, cl_uint, const cl_device_id *list, const char *, cl_int *status) {
  LOCKED;
  if (context->mode != PRELOADED) GIVE(CL_INVALID_VALUE, NULL);
  cl_program program = NEW(_cl_program, context, *list);
  strcpy(program->outline, (*list)->outline), strcpy(program->hash, (*list)->hash);
  context->references++;
  GIVE(CL_SUCCESS, program);
}

static cl_program program_of_binary(cl_context context, cl_uint count, const cl_device_id *list, const size_t *lengths,
                                    const unsigned char **files, cl_int *, cl_int *status) {
  LOCKED;
  // Habit: in that mode it ignores the binary.
  if (context->mode == PRELOADED) return program_of_board(context, count, list, NULL, status);
  cl_device_id device = *list;
  char *bitstream = section(*files, *lengths, ".acl.fpga.bin");
  if (!bitstream) GIVE(complain(context, CL_INVALID_BINARY, "Invalid binary"), NULL);
  cl_program program = NEW(_cl_program, context, device, bitstream);
  context->references++;
  sscanf(bitstream, "%4095[^\n]\n%255[^\n]", program->description, program->outline);
  sscanf(bitstream, "%*s %*s %63s", program->hash);
  if (!device->loaded && !strcmp(device->hash, program->hash) && !strstr(bitstream, " factor "))
    device->loaded = device->last = program;
  // Habit: it programs a board that has no program inside this call, and tells nothing of a failure.
  if (context->is_eager && !device->last) program_board(program);
  // Habit: named pipes lead to the first board.
  for (int reads = 0; reads < 2 && strstr(bitstream, " named_in "); reads++)
    program->named_channels[reads] = aocl_mmd_hostchannel_create(devices->handle, reads ? "named_out" : "named_in", 64, !reads);
  GIVE(CL_SUCCESS, program);
}

static cl_int release_program(cl_program program) {
  LOCKED;
  if (--program->references > 0) return CL_SUCCESS;
  cl_device_id device = program->device;
  program->context->references--; // Habit: a context whose last reference goes this way is never freed.
  drop_bitstreams(device);
  if (device->loaded == program) device->loaded = NULL;
  if (device->last == program) device->last = NULL;
  return CL_SUCCESS;
}

static cl_int succeed(void) { return CL_SUCCESS; }

static cl_int program_info(cl_program program, cl_program_info name, QUERY) {
  LOCKED;
  return name == CL_PROGRAM_REFERENCE_COUNT ? NUMBER(cl_uint, program->references) : CL_INVALID_VALUE;
}

static cl_int build_info(cl_program, cl_device_id, cl_program_build_info name, QUERY) {
  return name == CL_PROGRAM_BUILD_LOG ? TEXT("Trivial build") : NUMBER(cl_uint, CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
}

static cl_int create_kernels(cl_program program, cl_uint, cl_kernel *list, cl_uint *count) {
  LOCKED;
  char text[256], *rest = strcpy(text, program->outline), *outline;
  int index = 0;
  for (; (outline = strsep(&rest, " ")); index++) {
    if (!list) continue;
    list[index] = NEW(_cl_kernel, program, index);
    sscanf(outline, "%31[^:]:%7s", list[index]->name, list[index]->letters);
    program->references++;
  }
  if (count) *count = index;
  return CL_SUCCESS;
}

static cl_int release_kernel(cl_kernel kernel) {
  LOCKED;
  return --kernel->references > 0 ? CL_SUCCESS : release_program(kernel->program);
}

static cl_int kernel_info(cl_kernel kernel, cl_kernel_info name, QUERY) {
  return name == CL_KERNEL_FUNCTION_NAME ? TEXT(kernel->name) : NUMBER(cl_uint, strlen(kernel->letters));
}

static cl_int group_info(cl_kernel, cl_device_id, cl_kernel_work_group_info name, QUERY) {
  if (name == CL_KERNEL_COMPILE_WORK_GROUP_SIZE) return NUMBER(size_t, 0, 0, 0);
  return NUMBER(size_t, name == CL_KERNEL_WORK_GROUP_SIZE ? 256 : 0);
}

/* Habit: it tells the context's callback of every refusal. */
static cl_int argument_info(cl_kernel kernel, cl_uint, cl_kernel_arg_info, size_t, void *, size_t *) {
  return complain(kernel->program->context, CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "Kernel arg info not available.");
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  LOCKED;
  const char letter = kernel->letters[index];
  if (letter == 'v' && !value) return complain(kernel->program->context, CL_INVALID_ARG_VALUE, "Argument value is NULL");
  if (size != (letter == 'v' ? 4 : 8)) return CL_INVALID_ARG_SIZE;
  kernel->values[index] = 0;
  if (value) memcpy(&kernel->values[index], value, size);
  const cl_mem pipe = letter == 'p' ? (cl_mem)kernel->values[index] : NULL;
  if (pipe && pipe->kernel) return CL_INVALID_ARG_VALUE; // Habit: a pipe is bound once.
  if (pipe) pipe->kernel = kernel;
  return CL_SUCCESS;
}

/* Queues */

static cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties, cl_int *status) {
  LOCKED;
  context->references++;
  GIVE(CL_SUCCESS, queues = NEW(_cl_command_queue, context, device, .next = queues));
}

static cl_int release_queue(cl_command_queue queue) {
  LOCKED;
  return --queue->references > 0 ? CL_SUCCESS : release_context(queue->context);
}

/* Habit: it has no thread. Commands start, and exceptions are passed on, only inside calls. */
static void update(void) {
  LOCKED;
  for (cl_device_id device = devices; device < devices + 2; device++) {
    const cl_ulong kinds = device->on_exception ? atomic_exchange(&device->exceptions, 0) : 0;
    for (cl_ulong kind = 1; kind <= kinds; kind *= 2)
      if (kinds & kind) device->on_exception(kind, NULL, 0, device->exception_data);
  }
  for (cl_command_queue queue = queues; queue; queue = queue->next)
    for (cl_event event; (event = queue->first); queue->first = event->next) {
      if (event->status == CL_QUEUED) {
        event->times[1] = event->times[2] = event->times[3] = now();
        const int status = event->start ? event->start(event) : CL_COMPLETE;
        if (status != CL_RUNNING) event->status = status;
      }
      if (event->status > CL_COMPLETE) break;
      if (event->kernel) queue->device->running[event->kernel->index] = NULL, release_kernel(event->kernel);
    }
}

static cl_int wait_for(cl_event event, int status) {
  while (update(), event->status > status) usleep(50);
  return CL_SUCCESS; // Habit: also if the command has failed.
}

#define EVENTS cl_uint, const cl_event *, cl_event *out
#define SUBMIT(blocks, ...) return submit(NEW(_cl_event, queue, __VA_ARGS__), blocks, out)

static cl_int submit(cl_event event, int blocks, cl_event *out) {
  {
    LOCKED;
    cl_command_queue queue = event->queue;
    for (int i = 0; i < 2; i++) {
      cl_mem memory = i ? event->to : event->from;
      if (memory && !memory->device && !place(memory, queue->device, memory->memory)) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    event->times[0] = now(), event->status = CL_QUEUED;
    *(queue->first ? &queue->last->next : &queue->first) = event;
    queue->last = event;
    update();
  }
  if (out) *out = event;
  return blocks ? wait_for(event, CL_COMPLETE) : CL_SUCCESS;
}

static cl_int marker(cl_command_queue queue, EVENTS) { SUBMIT(0, NULL); }
static cl_int finish(cl_command_queue queue) { return submit(NEW(_cl_event, queue), 1, NULL); }
static cl_int wait_for_events(cl_uint, const cl_event *events) { return wait_for(*events, CL_COMPLETE); }

/* Habit: it waits until the last command has started. */
static cl_int flush(cl_command_queue queue) { return update(), queue->last ? wait_for(queue->last, CL_RUNNING) : CL_SUCCESS; }

static cl_int event_info(cl_event event, cl_event_info, QUERY) { return update(), NUMBER(cl_int, event->status); }

static cl_int profile(cl_event event, cl_profiling_info name, QUERY) {
  return NUMBER(cl_ulong, event->times[name - CL_PROFILING_COMMAND_QUEUED]);
}

static int start_copy(cl_event event) {
  if (event->from && event->from->is_mapped)
    merge_relatives(event->from), memcpy(event->host, event->from->host + event->from_at, event->size);
  else if (event->from) make_current(event->from), transfer(event->from, 0, event->host, event->from_at, event->size);
  if (event->to) make_current(event->to), transfer(event->to, 1, event->host, event->to_at, event->size);
  return CL_COMPLETE;
}

static cl_int read_buffer(cl_command_queue queue, cl_mem from, cl_bool blocks, size_t at, size_t size, void *host, EVENTS) {
  SUBMIT(blocks, start_copy, from, NULL, at, 0, size, host);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem to, cl_bool blocks, size_t at, size_t size, const void *host, EVENTS) {
  SUBMIT(blocks, start_copy, NULL, to, 0, at, size, (char *)host);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_at, size_t to_at, size_t size, EVENTS) {
  SUBMIT(0, start_copy, from, to, from_at, to_at, size, malloc(size));
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem to, const void *pattern, size_t width, size_t at, size_t size, EVENTS) {
  char *host = malloc(size);
  for (size_t i = 0; i < size; i += width) memcpy(host + i, pattern, width);
  SUBMIT(0, start_copy, NULL, to, 0, at, size, host);
}

static void *map_buffer(cl_command_queue queue, cl_mem memory, cl_bool, cl_map_flags flags, size_t at, size_t, EVENTS, cl_int *status) {
  LOCKED;
  // Habit: it corrupts memory when it unmaps a buffer that lies over the host's and that no kernel has used.
  assert(flags == CL_MAP_WRITE_INVALIDATE_REGION && !(memory->flags & CL_MEM_USE_HOST_PTR));
  // Habit: such a mapping moves nothing, and makes the copy on the host the current one.
  memory->is_on = 0, memory->is_mapped = 1;
  GIVE(marker(queue, 0, NULL, out), memory->host + at);
}

/* Habit: a launch programs the board, inside whichever call starts it. */
static int start_launch(cl_event event) {
  cl_kernel kernel = event->kernel;
  cl_program program = kernel->program;
  cl_device_id device = program->device;
  if (device->running[kernel->index]) return CL_QUEUED;
  if (strcmp(device->last ? device->last->hash : device->hash, program->hash) && !program_board(program)) return -1;
  device->loaded = device->last = program;
  bind_pipes(device);
  const size_t registers = WINDOW + kernel->index * KERNEL_SIZE;
  size_t at = registers + ARGUMENTS;
  for (int i = 0; kernel->letters[i]; i++) {
    const char letter = kernel->letters[i];
    cl_mem memory = letter == 'b' || letter == 'h' ? (cl_mem)event->values[i] : NULL;
    if (memory && !place(memory, device, letter == 'h')) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (memory) make_current(memory), event->values[i] = memory->address;
    aocl_mmd_write(device->handle, NULL, letter == 'v' ? 4 : 8, &event->values[i], REGISTERS, at);
    at += letter == 'v' ? 4 : 8;
  }
  device->running[kernel->index] = event, event->status = CL_RUNNING;
  aocl_mmd_write(device->handle, NULL, 4, &event->size, REGISTERS, registers + GLOBAL_SIZE);
  aocl_mmd_write(device->handle, NULL, 4, &(int){1}, REGISTERS, registers + START);
  return CL_RUNNING;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint, const size_t *, const size_t *global, const size_t *, EVENTS) {
  cl_event event = NEW(_cl_event, queue, start_launch, .size = *global, .kernel = kernel);
  memcpy(event->values, kernel->values, sizeof event->values);
  return retain(kernel), submit(event, 0, out);
}

/* Pipes, whose packets all have 4 bytes, and device globals */

static cl_mem create_pipe(cl_context context, cl_mem_flags flags, cl_uint width, cl_uint depth, const cl_pipe_properties *, cl_int *status) {
  LOCKED;
  GIVE(CL_SUCCESS, listed(NEW(_cl_mem, context, flags, width * depth)));
}

/* The odd channels lead to the board. */
static int move_packet(int handle, int channel, void *packet) {
  size_t ready;
  int status;
  void *buffer = aocl_mmd_hostchannel_get_buffer(handle, channel, &ready, &status);
  if (ready < 4) return channel % 2 ? PIPE_FULL : PIPE_EMPTY;
  memcpy(channel % 2 ? buffer : packet, channel % 2 ? packet : buffer, 4);
  return aocl_mmd_hostchannel_ack_buffer(handle, channel, 4, &status), CL_SUCCESS;
}

static cl_int use_pipe(cl_mem pipe, void *packet) {
  update();
  if (!pipe->kernel) return complain(pipe->context, CL_INVALID_KERNEL, "This host pipe has not been bound to a kernel yet");
  return pipe->channel ? move_packet(pipe->device->handle, pipe->channel, packet) : PIPE_EMPTY;
}

static void *map_pipe(cl_mem pipe, cl_map_flags, size_t wanted, size_t *mapped, cl_int *status) {
  void *buffer = aocl_mmd_hostchannel_get_buffer(pipe->device->handle, pipe->channel, mapped, status);
  if (*mapped == 0) GIVE(complain(pipe->context, CL_OUT_OF_RESOURCES, "No buffer space for the map operation"), NULL);
  if (*mapped > wanted) *mapped = wanted;
  return buffer;
}

static cl_int unmap_pipe(cl_mem pipe, void *, size_t size, size_t *unmapped) {
  int status;
  return *unmapped = aocl_mmd_hostchannel_ack_buffer(pipe->device->handle, pipe->channel, size, &status), status;
}

static int start_named(cl_event event) {
  const int channel = event->queue->device->loaded->named_channels[!strcmp(event->name, "squares")];
  return move_packet(devices->handle, channel, event->host) ? -1 : CL_COMPLETE;
}

static cl_int use_named_pipe(cl_command_queue queue, cl_program, const char *name, cl_bool blocks, void *packet, size_t, EVENTS) {
  assert(queue->device->loaded); // Habit: it insists on an image.
  SUBMIT(blocks, start_named, .host = packet, .name = name);
}

static int start_global(cl_event event) {
  assert(is_simulator()); // Habit: on hardware it calls a null pointer.
  char spaced[64];
  sprintf(spaced, " %.60s ", event->name);
  const char *fields = strstr(event->queue->device->loaded->description, spaced) + strlen(spaced);
  const size_t at = strtoul(fields, NULL, 16) + event->from_at;
  if (event->to_at) return write_global(devices->handle, event->name, event->host, at, event->size);
  return read_global(devices->handle, event->name, event->host, at, event->size);
}

#define GLOBAL cl_command_queue queue, cl_program, const char *name, cl_bool blocks, size_t size, size_t at, void *host, EVENTS
static cl_int enqueue_read_global(GLOBAL) { SUBMIT(blocks, start_global, NULL, NULL, at, 0, size, host, .name = name); }
static cl_int enqueue_write_global(GLOBAL) { SUBMIT(blocks, start_global, NULL, NULL, at, 1, size, host, .name = name); }

/* Finding functions */

static cl_int set_exception_callback(cl_uint, const cl_device_id *list, cl_ulong, void *callback, void *data) {
  return (*list)->exception_data = data, (*list)->on_exception = callback, CL_SUCCESS;
}

static void *board_function(const char *name) { return strcmp(name, "mock_watts") ? NULL : mock_watts; }

static void *extension(cl_platform_id, const char *name) {
  const struct { const char *name; void *address; } all[] = {
      {"clIcdGetPlatformIDsKHR", platform_ids},
      {"clGetPlatformInfo", platform_info},
      {"clCreateBufferWithPropertiesINTEL", create_buffer_with},
      {"clReadPipeIntelFPGA", use_pipe},
      {"clWritePipeIntelFPGA", use_pipe},
      {"clMapHostPipeIntelFPGA", map_pipe},
      {"clUnmapHostPipeIntelFPGA", unmap_pipe},
      {"clEnqueueReadHostPipeINTEL", use_named_pipe},
      {"clEnqueueWriteHostPipeINTEL", use_named_pipe},
      {"clEnqueueReadGlobalVariableINTEL", enqueue_read_global},
      {"clEnqueueWriteGlobalVariableINTEL", enqueue_write_global},
      {"clSetDeviceExceptionCallbackIntelFPGA", set_exception_callback},
      {"clGetBoardExtensionFunctionAddressIntelFPGA", board_function},
  };
  for (size_t i = 0; i < sizeof all / sizeof *all; i++)
    if (!strcmp(name, all[i].name)) return all[i].address;
  return NULL;
}

void *clGetExtensionFunctionAddress(const char *name) { return extension(NULL, name); }

static cl_icd_dispatch table = {
    .clGetPlatformInfo = platform_info, .clGetDeviceIDs = device_ids, .clGetDeviceInfo = device_info,
    .clGetExtensionFunctionAddressForPlatform = extension,
    .clCreateContext = create_context, .clRetainContext = (void *)retain, .clReleaseContext = release_context,
    .clCreateBuffer = create_buffer, .clCreateSubBuffer = create_sub_buffer, .clCreatePipe = create_pipe,
    .clReleaseMemObject = release_memory,
    .clCreateProgramWithBinary = program_of_binary, .clCreateProgramWithBuiltInKernels = program_of_board,
    .clBuildProgram = (void *)succeed, .clGetProgramInfo = program_info, .clGetProgramBuildInfo = build_info,
    .clRetainProgram = (void *)retain, .clReleaseProgram = release_program,
    .clCreateKernelsInProgram = create_kernels, .clReleaseKernel = release_kernel, .clGetKernelInfo = kernel_info,
    .clGetKernelWorkGroupInfo = group_info, .clGetKernelArgInfo = argument_info, .clSetKernelArg = set_argument,
    .clCreateCommandQueue = create_queue, .clReleaseCommandQueue = release_queue, .clFlush = flush, .clFinish = finish,
    .clWaitForEvents = wait_for_events, .clGetEventInfo = event_info, .clGetEventProfilingInfo = profile,
    .clRetainEvent = (void *)succeed, .clReleaseEvent = (void *)succeed,
    .clEnqueueMarkerWithWaitList = marker, .clEnqueueBarrierWithWaitList = marker,
    .clEnqueueReadBuffer = read_buffer, .clEnqueueWriteBuffer = write_buffer, .clEnqueueCopyBuffer = copy_buffer,
    .clEnqueueFillBuffer = fill_buffer, .clEnqueueMapBuffer = map_buffer, .clEnqueueNDRangeKernel = launch,
};
