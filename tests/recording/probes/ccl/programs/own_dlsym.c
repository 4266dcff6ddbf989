// Another preloaded tool that replaces dlsym, as those that share a GPU between containers do.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

void* dlsym(void* handle, const char* name) {
  void* real = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  if (real == NULL) real = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
  if (strncmp(name, "nccl", 4) == 0 || strcmp(name, "use_plugin") == 0) printf("asked for %s\n", name);
  return ((void* (*)(void*, const char*))real)(handle, name);
}
