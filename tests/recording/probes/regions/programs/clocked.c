// Makes a region each millisecond until both edges of the window have passed, and prints the bounds on how
// many of them can have begun inside it. The launcher gives the edges to the recorder in these variables.
#include <stdio.h>
#include <stdlib.h>
#include <strait/regions.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

__attribute__((noinline)) static void turn(void) {
  strait_region_begin("turn");
  strait_region_end();
}

int main(void) {
  const long long start_ns = atoll(getenv("_STRAIT_WINDOW_START_NS"));
  const long long end_ns = atoll(getenv("_STRAIT_WINDOW_END_NS"));
  int least = 0;
  int most = 0;
  for (int beyond = 0; beyond < 5; usleep(1000)) {
    const long long before_ns = now_ns();
    turn();
    const long long after_ns = now_ns();
    least += before_ns >= start_ns && (end_ns == 0 || after_ns < end_ns);
    most += after_ns >= start_ns && (end_ns == 0 || before_ns < end_ns);
    beyond += before_ns > start_ns && before_ns > end_ns;
  }
  printf("%lld %lld %d %d\n", start_ns, end_ns, least, most);
}
