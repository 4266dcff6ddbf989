// two_copies [LIBRARY...]: uses each in turn, through its own use_copy if it has one and else through dlsym.
// With PLUGIN, it is such a library. A copy's digest shows whether the calls reached that copy.
#include <dlfcn.h>

#include "common.h"

#ifdef PLUGIN
#define FIND(library, name) name
#else
#define FIND(library, name) ((__typeof__(name)*)dlsym(library, #name))
#endif

void use_copy(void* library) {
  (void)library;
  ncclComm_t comms[2];
  OK(FIND(library, ncclCommInitAll)(comms, 2, NULL));
  OK(FIND(library, ncclAllReduce)(IN, OUT, 25, ncclFloat32, ncclSum, comms[0], STREAM));
  printf("%lu %d\n", FIND(library, double_digest)(), FIND(library, ncclGroupEnd)());
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    void* library = dlopen(argv[i], RTLD_NOW);
    EXPECT(1, library != NULL);
    void (*own)(void*) = (void (*)(void*))dlsym(library, "use_copy");
    (own != NULL ? own : use_copy)(library);
  }
}
