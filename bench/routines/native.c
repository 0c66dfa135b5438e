// CLBlast, clFFT or VkFFT, as -DCLBLAST, -DCLFFT or -DVKFFT chooses. peers.ts has the protocol. One process
// does one case, so that many can compile their kernels at once.
#include "../baselines/host.h"

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_mem first, second, result;
static size_t shape[4], rank;
static int is_double, is_real;

#if defined CLBLAST
// The package with the library has no header.
enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112 };
#define MATRIX cl_mem, size_t, size_t
#define END cl_command_queue *, cl_event *
#define SIZES int, int, int, size_t, size_t, size_t
int CLBlastSgemm(SIZES, float, MATRIX, MATRIX, float, MATRIX, END);
int CLBlastDgemm(SIZES, double, MATRIX, MATRIX, double, MATRIX, END);
int CLBlastSgemv(int, int, size_t, size_t, float, MATRIX, MATRIX, float, MATRIX, END);
int CLBlastSgemmStridedBatched(SIZES, float, MATRIX, size_t, MATRIX, size_t, float, MATRIX, size_t, size_t, END);

static int prepare(void) { return 1; }

static void run(void) {
  const size_t batch = shape[0], m = shape[1], n = shape[2], k = shape[3];
#define PLAIN ROW_MAJOR, AS_IT_IS, AS_IT_IS, m, n, k, 1
  if (is_double) CHECK(CLBlastDgemm(PLAIN, first, 0, k, second, 0, n, 0, result, 0, n, &queue, NULL));
  else if (batch > 1) CHECK(CLBlastSgemmStridedBatched(PLAIN, first, 0, k, m * k, second, 0, n, k * n, 0, result, 0, n, m * n, batch, &queue, NULL));
  else if (n == 1) CHECK(CLBlastSgemv(ROW_MAJOR, AS_IT_IS, m, k, 1, first, 0, k, second, 0, 1, 0, result, 0, 1, &queue, NULL));
  else if (m == 1) CHECK(CLBlastSgemv(ROW_MAJOR, TRANSPOSED, k, n, 1, second, 0, n, first, 0, 1, 0, result, 0, 1, &queue, NULL));
  else CHECK(CLBlastSgemm(PLAIN, first, 0, k, second, 0, n, 0, result, 0, n, &queue, NULL));
}

#elif defined CLFFT
#include <clFFT.h>
static clfftPlanHandle plan;

static void tear_down(void) { clfftTeardown(); }

// It refuses a length with a prime factor over 13.
static int prepare(void) {
  const clfftSetupData setup = {clfftVersionMajor, clfftVersionMinor, clfftVersionPatch, 0};
  size_t lengths[] = {shape[rank - 1], shape[1]};
  return !is_real && !clfftSetup(&setup) && !atexit(tear_down) &&
    !clfftCreateDefaultPlan(&plan, context, rank - 1, lengths) &&
    !clfftSetPlanPrecision(plan, is_double ? CLFFT_DOUBLE : CLFFT_SINGLE) &&
    !clfftSetResultLocation(plan, CLFFT_OUTOFPLACE) && !clfftSetPlanBatchSize(plan, shape[0]) &&
    !clfftBakePlan(plan, 1, &queue, NULL, NULL);
}

static void run(void) {
  CHECK(clfftEnqueueTransform(plan, CLFFT_FORWARD, 1, &queue, 0, NULL, NULL, &first, &result, NULL));
}

#elif defined VKFFT
#define VKFFT_BACKEND 3
#include <vkFFT.h>
static VkFFTApplication application;

static int prepare(void) {
  static cl_platform_id platform;
  static uint64_t bytes;
  CHECK(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
  CHECK(clGetMemObjectInfo(result, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
  VkFFTConfiguration wanted = {
    .FFTdim = rank - 1, .size = {shape[rank - 1], rank > 2 ? shape[1] : 1, 1}, .numberBatches = shape[0],
    .doublePrecision = is_double, .makeForwardPlanOnly = 1, .isInputFormatted = 1,
    .platform = &platform, .device = &device, .context = &context,
    .inputBuffer = &first, .inputBufferSize = &bytes, .buffer = &result, .bufferSize = &bytes,
  };
  return !is_real && initializeVkFFT(&application, wanted) == VKFFT_SUCCESS;
}

static void run(void) {
  VkFFTLaunchParams launch = {.commandQueue = &queue};
  CHECK(VkFFTAppend(&application, -1, &launch));
}
#endif

static cl_mem filled(size_t length) {
  const size_t size = is_double ? 8 : 4;
  void *host = malloc(length * size);
  for (size_t i = 0; i < length; i++) {
    const double value = ((cl_uint)(i * i * 2654435761u) >> 24) / 128.0 - 1;
    if (is_double) ((double *)host)[i] = value;
    else ((float *)host)[i] = value;
  }
  cl_int status;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, length * size, host, &status);
  CHECK(status);
  free(host);
  return buffer;
}

int main(int count, char **words) {
  if (count != 3) FAIL("Give the names of a platform and a device.\n");
  device = find_device(words[1], words[2]);
  context = create_context(device);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  char line[256], kind[16], type[16];
  int calls, can = 0;
  size_t length = 0;
  while (fgets(line, sizeof line, stdin)) {
    rank = sscanf(line, "%d %15s %15s %zu %zu %zu %zu", &calls, kind, type, shape, shape + 1, shape + 2, shape + 3) - 3;
    if (length == 0) {
      is_double = !strcmp(type, "double") || !strcmp(type, "complex128");
      is_real = !strcmp(kind, "rfft");
      const int multiplies = !strcmp(kind, "matmul");
      length = shape[0] * shape[1] * (rank > 2 ? shape[2] : 1) * (multiplies ? 1 : 2);
      first = filled(multiplies ? shape[0] * shape[1] * shape[3] : length);
      if (multiplies) second = filled(shape[0] * shape[3] * shape[2]);
      result = filled(length);
      can = strcmp(type, "half") && prepare();
    }
    const double start = now();
    for (int call = 0; can && call < calls; call++) run();
    CHECK(clFinish(queue));
    const double seconds = now() - start;
    union { float single; double twice; } sample;
    const size_t size = is_double ? 8 : 4;
    CHECK(clEnqueueReadBuffer(queue, result, CL_TRUE, length * 5 / 7 * size, size, &sample, 0, NULL, NULL));
    if (can) printf("= %.9f %.9g\n", seconds, is_double ? sample.twice : sample.single);
    else puts("= nan");
    fflush(stdout);
  }
}
