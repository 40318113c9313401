// The library from which Rust's standard library takes random numbers, which Wine 8 lacks.

#include <windows.h>

BOOLEAN WINAPI SystemFunction036(PVOID bytes, ULONG length);

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T length) {
    return length <= MAXDWORD && SystemFunction036(bytes, (ULONG)length);
}
