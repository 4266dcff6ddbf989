// The native functions that mixed.py calls.
#include <time.h>

static volatile long count;

void first(void (*callback)(void)) {
  callback();
  ++count;
}

void second(void (*callback)(void)) {
  callback();
  count += 2;
}

void compute(void) {
  for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;) {
    for (int i = 0; i < 100000; ++i) ++count;
  }
}
