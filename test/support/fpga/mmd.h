/* The interface between Intel's FPGA runtime and a board, "MMD", as far as the tests use it. */
#include <stddef.h>
#include <stdint.h>

enum { BOARD_NAMES = 2, TEMPERATURE = 5, BOARD_NAME = 7 };
enum { REGISTERS = 1, MEMORY = 2 };
enum { KEEP_MEMORY = 1 };

/* In REGISTERS. The window shows the kernels' own, and the ROM has the autodiscovery string. */
enum { VERSION = 0, RESET = 0x30, WINDOW = 0x1000, ROM = 0x2000, ROM_SIZE = 4096 };
/* Those of one kernel. Reading FINISHED clears it. */
enum { STATUS = 0, START = 8, FINISHED = 0x30, GLOBAL_SIZE = 0x40, ARGUMENTS = 0x80, KERNEL_SIZE = 256 };

struct exception { uint64_t kind; void *detail; size_t size; };
typedef void interrupt_handler(int handle, void *data);
typedef void exception_handler(int handle, struct exception *, void *data);
typedef void status_handler(int handle, void *data, void *operation, int status);

int aocl_mmd_get_offline_info(int name, size_t room, void *value, size_t *size);
int aocl_mmd_get_info(int handle, int name, size_t room, void *value, size_t *size);
int aocl_mmd_open(const char *name);
int aocl_mmd_close(int handle);
int aocl_mmd_set_interrupt_handler(int handle, interrupt_handler *, void *data);
int aocl_mmd_set_device_interrupt_handler(int handle, exception_handler *, void *data);
int aocl_mmd_set_status_handler(int handle, status_handler *, void *data);
int aocl_mmd_read(int handle, void *operation, size_t size, void *to, int space, size_t at);
int aocl_mmd_write(int handle, void *operation, size_t size, const void *from, int space, size_t at);
int aocl_mmd_program(int handle, void *bitstream, size_t size, int mode);
int aocl_mmd_hostchannel_create(int handle, char *name, size_t bytes, int to_board);
int aocl_mmd_hostchannel_destroy(int handle, int channel);
void *aocl_mmd_hostchannel_get_buffer(int handle, int channel, size_t *size, int *status);
size_t aocl_mmd_hostchannel_ack_buffer(int handle, int channel, size_t size, int *status);

/* The second line of the bitstream that a board holds. It spares runtime.c the autodiscovery string. */
const char *mock_outline(int index);
int mock_watts(void);

/* Only Intel's simulator has these. */
int read_global(int handle, const char *name, void *to, size_t at, size_t size);
int write_global(int handle, const char *name, const void *from, size_t at, size_t size);
