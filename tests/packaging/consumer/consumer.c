/* Uses each public header, and prints the files that its two libraries came from. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <strait/cache.h>
#include <strait/library.h>
#include <strait/regions.h>

static void print_file_of(const void* address) {
  Dl_info info;
  if (dladdr(address, &info) == 0) abort();
  puts(info.dli_fname);
}

int main(void) {
  strait_region_begin("consumer");
  print_file_of(strait_cache_status_text((strait_cache_status)0));
  print_file_of(strait_library_status_text((strait_library_status)0));
  strait_region_end();
  return 0;
}
