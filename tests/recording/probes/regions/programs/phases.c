/* Regions and pauses. It is also compiled as C89 and as C++. */
#include <stdio.h>
#include <strait/regions.h>
#include <string.h>

__attribute__((noinline)) static void work(void) {
  strait_region_begin("work");
  puts("working");
  strait_region_end();
}

__attribute__((noinline)) static void end_region(void) {
  strait_region_end();
  puts("ended");
}

int main(void) {
  char name[8];
  strait_region_end();
  strcpy(name, "outer");
  strait_region_begin(name);
  strcpy(name, "other");
  work();
  strait_pause();
  strait_pause();
  work();
  strait_region_begin("paused");
  strait_resume();
  work();
  strait_region_end();
  work();
  end_region();
#ifdef __cplusplus
  const strait::Region scoped("last");
#else
  strait_region_begin("last");
  strait_region_end();
#endif
  return 0;
}
