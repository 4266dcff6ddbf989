/* The region "solve" recurs, both directly and through "split". */
#include <strait/regions.h>
#include <unistd.h>

static void solve(int depth) {
  strait_region_begin("solve");
  usleep(1000);
  if (depth > 0) {
    solve(depth - 1);
    strait_region_begin("split");
    solve(depth - 1);
    strait_region_end();
  }
  strait_region_end();
}

int main(void) {
  solve(3);
  return 0;
}
