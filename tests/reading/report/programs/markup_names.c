/* A wide and deep tree of regions, whose long names are all different and all look like markup. */
#include <stdio.h>
#include <string.h>

#include "../../../../include/strait/regions.h"

enum { kBranches = 200, kDepth = 60 };

int main(void) {
  char quotes[1001] = "";
  memset(quotes, '"', sizeof quotes - 1);
  for (int branch = 0; branch < kBranches; ++branch) {
    for (int depth = 0; depth < kDepth; ++depth) {
      char name[1200];
      snprintf(name, sizeof name, "\"><img src=x onerror=alert(1)>&lt;\033\xff%d.%d%s", branch, depth,
               quotes);
      strait_region_begin(name);
    }
    for (int depth = 0; depth < kDepth; ++depth) strait_region_end();
  }
}
