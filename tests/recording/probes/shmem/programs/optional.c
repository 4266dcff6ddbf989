// Uses OpenSHMEM and UCX only if it has them, and has names of its own that OpenSHMEM has too.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#ifdef AS_LIBRARY
int my_pe = 7;
int shmem_init(const char* name, int size) { return printf("%s %d\n", name, size + ++my_pe); }
int shmem_wait(int a, int b, int c, int d, int e, int f) {
  return printf("%d %d %d %d %d %d\n", a, b, c, d, e, f);
}
#else
int shmem_wait(int a, int b, int c, int d, int e, int f);
int shmem_init(const char* name, int size);
void shmem_barrier_all(void) __attribute__((weak));
void ucp_worker_fence(void) __attribute__((weak));

int main(void) {
  printf("%d %d %d %d\n", shmem_barrier_all != NULL, ucp_worker_fence != NULL,
         dlsym(RTLD_DEFAULT, "shmem_quiet") != NULL, dlsym(RTLD_DEFAULT, "ucp_put_nbx") != NULL);
  return shmem_init("pool", 100) != 9 || shmem_wait(1, 2, 3, 4, 5, 6) != 12;
}
#endif
