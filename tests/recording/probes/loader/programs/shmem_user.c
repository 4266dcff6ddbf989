// Puts by a linked call, and gets through the library's handle.
#include <dlfcn.h>
#include <shmem.h>

int main(void) {
  char local[8] = {0};
  shmem_init();
  char* shared = shmem_malloc(sizeof local);
  const int other = 1 - shmem_my_pe();
  shmem_putmem(shared, local, 8, other);
  shmem_barrier_all();
  void* library = dlopen("liboshmem.so", RTLD_NOW);
  ((__typeof__(shmem_getmem)*)dlsym(library, "shmem_getmem"))(local, shared, 4, other);
  shmem_finalize();
  return 0;
}
