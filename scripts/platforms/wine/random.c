/* Windows 10's bcryptprimitives.dll, which Wine 8 lacks. The native parts of vitest import this from it. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T size) {
  return RtlGenRandom(bytes, (ULONG)size);
}
