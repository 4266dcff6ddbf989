// loading WAY LIBRARY: reaches the library as frameworks do. The program is not linked to it.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <string.h>

#include "common.h"

#pragma weak ncclGroupStart

#define FIND(library, name) ((__typeof__(name)*)dlsym(library, #name))

static void reduce(void* library) {
  ncclComm_t comms[2];
  OK(FIND(library, ncclCommInitAll)(comms, 2, NULL));
  OK(FIND(library, ncclAllReduce)(IN, OUT, 25, ncclFloat32, ncclSum, comms[0], STREAM));
  OK(FIND(library, ncclCommDestroy)(comms[0]));
}

static void say_if_found(void* library, const char* name) {
  dlerror();
  const void* found = dlsym(library, name);
  printf("%s %s, %s\n", name, found != NULL ? "found" : "absent", dlerror() != NULL ? "error" : "no error");
}

int main(int argc, char** argv) {
  EXPECT(3, argc);
  const char* way = argv[1];
  printf("weak reference %s\n", ncclGroupStart != NULL ? "set" : "null");
  say_if_found(RTLD_DEFAULT, "ncclAllReduce");
  if (strcmp(way, "never") == 0) return 0;

  const int is_global = strcmp(way, "global") == 0;
  void* library = dlopen(argv[2], RTLD_LAZY | (is_global ? RTLD_GLOBAL : RTLD_LOCAL));
  EXPECT(1, library != NULL);
  say_if_found(library, "ncclGather");
  if (strcmp(way, "private") == 0) {
    say_if_found(RTLD_DEFAULT, "ncclAllReduce");
    say_if_found(dlopen(NULL, RTLD_LAZY), "ncclAllReduce");
    printf("the plugin finds it: %d\n", ((int (*)(void))dlsym(library, "finds_its_library"))());
    return 0;
  }
  if (strcmp(way, "plugin") == 0) {
    printf("the plugin's weak reference %s\n",
           ((int (*)(void))dlsym(library, "use_plugin"))() ? "set" : "null");
  } else if (strcmp(way, "missing") == 0) {
    printf("%d\n", ((int (*)(void))dlsym(library, "call_gather"))());
  } else {
    reduce(is_global ? RTLD_DEFAULT : library);
  }
  if (strcmp(way, "reopened") == 0) {
    EXPECT(0, dlclose(library));
    reduce(dlopen(argv[2], RTLD_NOW));
  }
  return 0;
}
