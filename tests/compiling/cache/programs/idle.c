/* Compiles nothing. Prints the heap that is in use at the start, and whether dlsym answers as it should. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>

int main(void) {
  const size_t heap_bytes = mallinfo2().uordblks;
  const int finds_next = dlsym(RTLD_NEXT, "puts") == dlsym(dlopen("libc.so.6", RTLD_NOW), "puts");
  const int sees_compiler = dlsym(RTLD_DEFAULT, "nvrtcCompileProgram") != NULL;
  printf("%zu %d %d\n", heap_bytes, finds_next, sees_compiler);
  return 0;
}
