// Starts in a pause, and leaves the second of three puts out.
#include <shmem.h>
#include <strait/regions.h>

static char from[1000], into[1000];

int main(void) {
  strait_pause();
  shmem_init();
  strait_resume();
  const int other = 1 - shmem_my_pe();
  shmem_putmem(into, from, 1, other);
  strait_pause();
  shmem_putmem(into, from, 20, other);
  strait_resume();
  shmem_putmem(into, from, 300, other);
  shmem_finalize();
}
