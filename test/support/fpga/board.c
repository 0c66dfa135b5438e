/*
 * A board for Intel's FPGA runtime, with its memory on the host and C functions for kernels. Its
 * bitstream is two lines: an autodiscovery string, and the kernels in their order, as `name:parameters`.
 *
 * MOCK_BOARDS is the number of boards, and MOCK_BITSTREAM what they hold at the start. With
 * MOCK_KEEPS_MEMORY, programming can keep the memory. With MOCK_BUSY, no board opens.
 */
#define _GNU_SOURCE
#include "mmd.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MEMORY_SIZE = 1 << 29, MOST_KERNELS = 16, IDLE = 5 << 16, DONE = 2 };

/* A ring. Both counts only grow. */
struct channel { char bytes[1 << 16]; atomic_size_t size, written, read; };
static const char *const channel_names[] = {"in", "out", "named_in", "named_out"};
enum { IN, OUT, NAMED_IN, NAMED_OUT, CHANNELS };

struct kernel { struct board *board; char name[32], registers[KERNEL_SIZE]; atomic_uint finished; };

static struct board {
  char *memory, rom[ROM_SIZE], outline[256], history[1024];
  int32_t globals[64];
  struct kernel kernels[MOST_KERNELS];
  struct channel channels[CHANNELS];
  interrupt_handler *on_interrupt;
  exception_handler *on_exception;
  status_handler *on_status;
  void *interrupt_data, *exception_data;
} boards[2];

/* Handles count from 1. */
static struct board *board_of(int handle) { return handle > 0 ? &boards[handle - 1] : NULL; }

/* What the tests control */

static atomic_int holding, held, fails;

/* While it is on, programming and the kernels `linger` and `add_late` do not end. */
void mock_hold(int on) { holding = on; }
int mock_held(void) { return held; }
void mock_fail_programming(void) { fails = 1; }
/* The first kernel of each image that the board was programmed with. */
const char *mock_history(int index) { return boards[index].history; }

const char *mock_outline(int index) { return boards[index].outline; }

void mock_raise(int index, int kind) {
  boards[index].on_exception(index + 1, &(struct exception){.kind = kind}, boards[index].exception_data);
}

/* A query that only this board has. */
int mock_watts(void) { return 75; }

static void wait_while_held(void) {
  for (held++; holding;) usleep(500);
  held--;
}

/* Kernels */

static int32_t take(struct channel *channel) {
  while (channel->read == channel->written) usleep(50);
  int32_t packet = *(int32_t *)(channel->bytes + channel->read % channel->size);
  channel->read += sizeof packet;
  return packet;
}

static void put(struct channel *channel, int32_t packet) {
  while (channel->written - channel->read == channel->size) usleep(50);
  *(int32_t *)(channel->bytes + channel->written % channel->size) = packet;
  channel->written += sizeof packet;
}

static void square(struct channel *input, struct channel *output, int32_t count) {
  for (int32_t packet; count-- > 0;) packet = take(input), put(output, packet * packet);
}

static void *run(void *argument) {
  static pthread_mutex_t interrupting = PTHREAD_MUTEX_INITIALIZER;
  struct kernel *kernel = argument;
  struct board *board = kernel->board;
  const int32_t *words = (int32_t *)(kernel->registers + ARGUMENTS);
  const uint32_t length = *(uint32_t *)(kernel->registers + GLOBAL_SIZE);
  int32_t *x = (int32_t *)(board->memory + words[0]), k = words[2];
#define IS(text) !strcmp(kernel->name, text)
  if (IS("linger") || IS("add_late")) wait_while_held();
  if (IS("add") || IS("add_late")) for (uint32_t i = 0; i < length; i++) x[i] += k;
  if (IS("triple")) for (uint32_t i = 0; i < length; i++) x[i] = x[i] * 3 + k;
  if (IS("scale")) for (uint32_t i = 0; i < length; i++) x[i] *= board->globals[0], board->globals[1]++;
  if (IS("locate") || IS("locate_in_hbm")) x[0] = words[0];
  if (IS("square")) square(&board->channels[IN], &board->channels[OUT], words[4]);
  if (IS("square_named")) square(&board->channels[NAMED_IN], &board->channels[NAMED_OUT], words[0]);
  pthread_mutex_lock(&interrupting);
  kernel->finished++;
  board->on_interrupt(board - boards + 1, board->interrupt_data);
  pthread_mutex_unlock(&interrupting);
  return NULL;
}

static void load(struct board *board, const char *bitstream, size_t size) {
  char *text = strndup(bitstream, size), *names = text;
  strncpy(board->rom, strsep(&names, "\n"), ROM_SIZE - 1);
  snprintf(board->outline, sizeof board->outline, "%s", names);
  memset(board->globals, 0, sizeof board->globals);
  for (struct kernel *kernel = board->kernels; kernel < board->kernels + MOST_KERNELS; kernel++) {
    *kernel = (struct kernel){.board = board};
    if (names) sscanf(strsep(&names, " "), "%31[^:]", kernel->name);
  }
  for (int i = 0; i < CHANNELS; i++) board->channels[i].read = board->channels[i].written = 0;
  free(text);
}

/* The interface */

#define ANSWER(type, ...) return memcpy(value, &(type){__VA_ARGS__}, sizeof(type)), 0
#define ANSWER_TEXT(...) return snprintf(value, room, __VA_ARGS__), 0

int aocl_mmd_get_offline_info(int name, size_t room, void *value, size_t *) {
  const int count = atoi(getenv("MOCK_BOARDS"));
  switch (name) {
    case 0: ANSWER_TEXT("20.3");
    case 1: ANSWER(int, count);
    case BOARD_NAMES: ANSWER_TEXT(count == 1 ? "mock0" : "mock0;mock1");
    case 3: ANSWER_TEXT("clhost");
    case 6: ANSWER(int, 1); // It has memory of its own.
    default: ANSWER(int, 0);
  }
}

int aocl_mmd_get_info(int handle, int name, size_t room, void *value, size_t *) {
  if (!board_of(handle)) return -1;
  switch (name) {
    case 2: ANSWER(int, REGISTERS);
    case 3: ANSWER(int, -1); // It has no clock to set.
    case 4: ANSWER(int, MEMORY);
    case TEMPERATURE: ANSWER(float, 40 + handle);
    case BOARD_NAME: ANSWER_TEXT("Mock board %d", handle - 1);
    case 1: case 9: case 10: case 11: ANSWER(int, 1); // One interface, and one transfer at a time.
    default: return memset(value, 0, room), 0;
  }
}

int aocl_mmd_open(const char *name) {
  if (getenv("MOCK_BUSY")) return -1;
  const int index = name[strlen("mock")] - '0';
  struct board *board = &boards[index];
  if (!board->memory) {
    board->memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    load(board, getenv("MOCK_BITSTREAM"), strlen(getenv("MOCK_BITSTREAM")));
  }
  return index + 1;
}

int aocl_mmd_close(int) { return 0; }
int aocl_mmd_yield(int) { return 0; }

int aocl_mmd_set_interrupt_handler(int handle, interrupt_handler *handler, void *data) {
  return board_of(handle)->on_interrupt = handler, board_of(handle)->interrupt_data = data, 0;
}

int aocl_mmd_set_device_interrupt_handler(int handle, exception_handler *handler, void *data) {
  return board_of(handle)->on_exception = handler, board_of(handle)->exception_data = data, 0;
}

int aocl_mmd_set_status_handler(int handle, status_handler *handler, void *) {
  return board_of(handle)->on_status = handler, 0;
}

static int finish(int handle, void *operation) {
  if (operation) board_of(handle)->on_status(handle, NULL, operation, 0);
  return 0;
}

int aocl_mmd_read(int handle, void *operation, size_t size, void *to, int space, size_t at) {
  struct board *board = board_of(handle);
  if (!board) return -1;
  if (space == MEMORY) return memcpy(to, board->memory + at, size), finish(handle, operation);
  if (at >= ROM) return memcpy(to, board->rom + at - ROM, size), 0;
  uint32_t word = at == VERSION ? 0xa0c00001 : at == RESET;
  if (at >= WINDOW) {
    struct kernel *kernel = &board->kernels[(at - WINDOW) / KERNEL_SIZE];
    if (at % KERNEL_SIZE == STATUS) word = IDLE | (kernel->finished ? DONE : 0);
    if (at % KERNEL_SIZE == FINISHED) word = atomic_exchange(&kernel->finished, 0);
  }
  return memcpy(to, &word, sizeof word), 0;
}

int aocl_mmd_write(int handle, void *operation, size_t size, const void *from, int space, size_t at) {
  struct board *board = board_of(handle);
  if (!board) return -1;
  if (space == MEMORY) return memcpy(board->memory + at, from, size), finish(handle, operation);
  for (int i = 0; at == RESET && i < MOST_KERNELS; i++)
    *(uint32_t *)(board->kernels[i].registers + GLOBAL_SIZE) = 1;
  if (at < WINDOW) return 0;
  struct kernel *kernel = &board->kernels[(at - WINDOW) / KERNEL_SIZE];
  memcpy(kernel->registers + at % KERNEL_SIZE, from, size);
  pthread_t thread;
  if (at % KERNEL_SIZE == START && !pthread_create(&thread, NULL, run, kernel)) pthread_detach(thread);
  return 0;
}

int aocl_mmd_copy(int handle, void *operation, size_t size, int, size_t from, size_t to) {
  memmove(board_of(handle)->memory + to, board_of(handle)->memory + from, size);
  return finish(handle, operation);
}

int aocl_mmd_program(int handle, void *bitstream, size_t size, int mode) {
  struct board *board = board_of(handle);
  if (!board || (mode == KEEP_MEMORY && !getenv("MOCK_KEEPS_MEMORY"))) return -1;
  wait_while_held();
  if (atomic_exchange(&fails, 0)) return -1;
  if (mode != KEEP_MEMORY) madvise(board->memory, MEMORY_SIZE, MADV_DONTNEED);
  load(board, bitstream, size);
  const size_t used = strlen(board->history);
  snprintf(board->history + used, sizeof board->history - used, "%s ", board->kernels[0].name);
  return handle;
}

/* Channels count from 1 too, so those to the board are the odd ones. */
int aocl_mmd_hostchannel_create(int handle, char *name, size_t bytes, int) {
  for (int i = 0; i < CHANNELS; i++) {
    struct channel *channel = &board_of(handle)->channels[i];
    if (strcmp(name, channel_names[i])) continue;
    if (atomic_exchange(&channel->size, bytes) != bytes) channel->read = channel->written = 0;
    return i + 1;
  }
  return -1;
}

int aocl_mmd_hostchannel_destroy(int, int) { return 0; }

void *aocl_mmd_hostchannel_get_buffer(int handle, int number, size_t *size, int *status) {
  struct channel *channel = &board_of(handle)->channels[number - 1];
  const size_t filled = channel->written - channel->read;
  const size_t at = (number % 2 ? channel->written : channel->read) % channel->size;
  const size_t ready = number % 2 ? channel->size - filled : filled;
  *size = ready < channel->size - at ? ready : channel->size - at;
  return *status = 0, channel->bytes + at;
}

size_t aocl_mmd_hostchannel_ack_buffer(int handle, int number, size_t size, int *status) {
  struct channel *channel = &board_of(handle)->channels[number - 1];
  *(number % 2 ? &channel->written : &channel->read) += size;
  return *status = 0, size;
}

/* As Intel's simulator */

int read_global(int handle, const char *, void *to, size_t at, size_t size) {
  return memcpy(to, (char *)board_of(handle)->globals + at, size), 0;
}

int write_global(int handle, const char *, const void *from, size_t at, size_t size) {
  return memcpy((char *)board_of(handle)->globals + at, from, size), 0;
}

static void nothing(void) {}

/* The runtime takes the simulator's functions as a C++ struct, which starts with an empty std::string. */
void *msim_mmd_layer(void) {
  static void *table[] = {
      &table[2], NULL, NULL, NULL, NULL,
      aocl_mmd_get_offline_info, aocl_mmd_get_info, aocl_mmd_open, aocl_mmd_close,
      aocl_mmd_set_interrupt_handler, aocl_mmd_set_device_interrupt_handler,
      aocl_mmd_set_status_handler, aocl_mmd_yield, aocl_mmd_read, aocl_mmd_write, aocl_mmd_copy,
      NULL, NULL, NULL, nothing,
      aocl_mmd_hostchannel_create, aocl_mmd_hostchannel_destroy,
      aocl_mmd_hostchannel_get_buffer, aocl_mmd_hostchannel_ack_buffer, aocl_mmd_program,
      NULL, NULL, NULL, NULL, NULL, NULL, NULL, nothing, read_global, write_global, NULL};
  return table;
}
