// Preloaded, it makes the kernel look like gVisor, which has no tick.
#include <time.h>

int clock_getres(clockid_t clock, struct timespec* resolution) {
  (void)clock;
  *resolution = (struct timespec){0, 1};
  return 0;
}
