// libroctx64, which reports to nobody. With -DFORWARDS its marks go on to the ROCTx of rocm.h.
#define _GNU_SOURCE
#include <dlfcn.h>

#include "rocm.h"

static int level;
static uint64_t last_range;

void roctxMarkA(const char* text) {
#ifdef FORWARDS
  void (*next)(const char*) = dlsym(RTLD_NEXT, "roctxMarkA");
  next(text);
#endif
  (void)text;
}

int roctxRangePushA(const char* text) { return text != NULL ? level++ : -1; }
int roctxRangePop(void) { return level > 0 ? --level : -1; }
uint64_t roctxRangeStartA(const char* text) { return text != NULL ? ++last_range : 0; }
void roctxRangeStop(uint64_t id) { (void)id; }
