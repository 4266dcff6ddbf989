/* As many ranges as the argument says, whose names no other process has, and one very long name. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../../doubles/nvtx.h"

int main(int argc, char** argv) {
  char name[2001] = "";
  nvtxMarkA(memset(name, 'x', sizeof name - 1));
  for (long i = 0; argc > 1 && i < atol(argv[1]); ++i) {
    snprintf(name, sizeof name, "step %ld of %d", i, getpid());
    nvtxRangePushA(name);
    nvtxRangePop();
  }
}
