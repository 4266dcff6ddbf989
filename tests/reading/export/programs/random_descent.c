/* Recurs 100 deep through functions that it picks at random, so that nearly every sampled stack differs. */
#include <time.h>

static unsigned state = 1;
static void descend(int depth);

__attribute__((noinline)) static void work(void) {
  for (volatile int i = 0; i < 50000; ++i) {
  }
}

__attribute__((noinline)) static void left(int depth) { descend(depth - 1); }
__attribute__((noinline)) static void right(int depth) { descend(depth - 1); }

__attribute__((noinline)) static void descend(int depth) {
  state = state * 1664525 + 1013904223;
  if (depth == 0) {
    work();
  } else if (state >> 31) {
    left(depth);
  } else {
    right(depth);
  }
}

int main(void) {
  while (clock() < CLOCKS_PER_SEC) descend(100);
  return 0;
}
