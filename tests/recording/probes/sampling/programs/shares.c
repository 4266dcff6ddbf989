// Spends 70%, 20% and 10% of its first argument's seconds in three functions, the last of them inlined.
#include <stdlib.h>

#include "spin.h"

NAMED void seventy(double seconds) { SPIN(0.7 * seconds); }
NAMED void twenty(double seconds) { SPIN(0.2 * seconds); }
static inline __attribute__((always_inline)) void ten(double seconds) { SPIN(0.1 * seconds); }

NAMED void work(double seconds) {
  seventy(seconds);
  twenty(seconds);
  ten(seconds);
}

int main(int argc, char** argv) {
  work(argc > 1 ? atof(argv[1]) : 0);
  return 0;
}
