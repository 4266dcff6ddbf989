// deep_host LIBRARY [ARGUMENT]...: runs the main of a library that binds to its own dependencies first.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char** argv) {
  void* plug_in = dlopen(argv[1], RTLD_LAZY | RTLD_DEEPBIND);
  return plug_in != NULL ? ((int (*)(int, char**))dlsym(plug_in, "main"))(argc - 1, argv + 1) : 1;
}
