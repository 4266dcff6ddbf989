// Spends CPU time below functions, one of which ends in a tail call.
#include <time.h>

volatile long sink;

__attribute__((noipa)) void spin(void) {
  while (clock() < CLOCKS_PER_SEC / 4) {
    for (int i = 0; i < 100000; ++i) sink += i;
  }
}

__attribute__((noipa)) void middle(void) {
  spin();
  sink += 1;
}

__attribute__((noipa)) void jumps(void) {
  sink += 1;
  middle();
}

int main(void) {
  jumps();
  return 0;
}
