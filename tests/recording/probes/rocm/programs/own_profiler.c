// usage: own_profiler STEP... A step is "force", which starts a profiler as JAX does, or a runtime that
// registers.
#include <stdio.h>
#include <string.h>

#include "rocm.h"

int rocprofiler_force_configure(void (*joining)(const char* runtime));

static void on_runtime(const char* runtime) { printf("saw-%s\n", runtime); }

int main(int argc, char** argv) {
  static Tracer tracer;
  for (int i = 1; i < argc; ++i) {
    void* table = &tracer;
    uint64_t id;
    if (strcmp(argv[i], "force") == 0) {
      puts(rocprofiler_force_configure(on_runtime) == 0 ? "joined" : "refused");
    } else {
      rocprofiler_register_library_api_table(argv[i], NULL, 70000, &table, 1, &id);
    }
  }
  if (tracer.dispatch != NULL) tracer.dispatch(0, "work", (dim3){1, 1, 1}, (dim3){1, 1, 1}, 0);
  return 0;
}
