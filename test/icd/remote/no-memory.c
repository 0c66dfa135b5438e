/* Preloaded into pocld, it refuses every use of a buffer of 13 bytes, as a driver that finds no memory for it does. */
#define _GNU_SOURCE
#include <CL/cl.h>
#include <dlfcn.h>

static int is_unlucky(cl_mem buffer) {
  size_t size = 0;
  clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
  return size == 13;
}

#define EVENTS cl_uint count, const cl_event *waits, cl_event *event
#define UNLESS(refused, call, ...)              \
  (refused) ? CL_MEM_OBJECT_ALLOCATION_FAILURE \
            : ((__typeof__(&call))dlsym(RTLD_NEXT, #call))(queue, __VA_ARGS__, count, waits, event)

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *host, EVENTS) {
  return UNLESS(is_unlucky(buffer), clEnqueueReadBuffer, buffer, blocking, offset, size, host);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t unit,
                           size_t offset, size_t size, EVENTS) {
  return UNLESS(is_unlucky(buffer), clEnqueueFillBuffer, buffer, pattern, unit, offset, size);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t from,
                           size_t to, size_t size, EVENTS) {
  return UNLESS(is_unlucky(source) || is_unlucky(target), clEnqueueCopyBuffer, source, target, from,
                to, size);
}
