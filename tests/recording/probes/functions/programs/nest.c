// Known numbers of calls, without MPI. Exits with the status in its argument.
#include <stdio.h>
#include <stdlib.h>

#define FUNCTION __attribute__((noinline))

volatile long sink;

FUNCTION void tiny(long i) { sink += i; }

static FUNCTION void local_loop(long turns) {
  for (long i = 0; i < turns; ++i) tiny(i);
}

FUNCTION void outer(long turns) {
  local_loop(turns);
  local_loop(turns);
  sink += 1;
}

int main(int argc, char** argv) {
  for (int i = 0; i < 3; ++i) outer(4 + argc);
  printf("%ld %s\n", sink, getenv("GREETING") ? getenv("GREETING") : "");
  exit(argc > 1 ? atoi(argv[1]) : 0);
}
