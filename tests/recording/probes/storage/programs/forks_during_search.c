/* Forks while a thread of Strait's holds the loader's list of libraries. The child then needs that list, as
 * it would to open a library or throw an exception. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int Visit(struct dl_phdr_info*, size_t, void*);

static sem_t held;
static _Atomic int is_waiting;

static int hold(struct dl_phdr_info* library, size_t size, void* data) {
  (void)library, (void)size;
  if (data == NULL) return 1;
  sem_post(&held);
  usleep(200000);
  return 1;
}

int dl_iterate_phdr(Visit* visit, void* data) {
  static int (*_Atomic real)(Visit*, void*);
  if (real == NULL) real = (int (*)(Visit*, void*))dlsym(RTLD_NEXT, "dl_iterate_phdr");
  if (gettid() != getpid() && is_waiting) {
    is_waiting = 0;
    real(hold, &held);
  }
  return real(visit, data);
}

int main(void) {
  sem_init(&held, 0, 0);
  is_waiting = 1;
  sem_wait(&held);
  const pid_t child = fork();
  if (child == 0) {
    alarm(5);
    _exit(dl_iterate_phdr(hold, NULL) != 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) != child || status != 0;
}
