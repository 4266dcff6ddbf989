// Exits with 0 if waiting for children works as it does without Strait.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

int wait(int seconds);
pid_t waitpid(pid_t pid, int* status, int options);

static void* await(void* child) {
  waitpid(*(pid_t*)child, NULL, 0);
  return NULL;
}

int main(void) {
  if (wait(41) != 42) return 1;
  pid_t child = fork();
  if (child == 0) _exit(pause());
  pthread_t thread;
  void* result = NULL;
  pthread_create(&thread, NULL, await, &child);
  pthread_cancel(thread);
  pthread_join(thread, &result);
  kill(child, SIGKILL);
  int status = 0;
  int type = 0;
  errno = EDOM;
  if (result != PTHREAD_CANCELED || waitpid(child, &status, 0) != child) return 2;
  if (status != SIGKILL || errno != EDOM) return 3;
  if (waitpid(child, &status, 0) != -1 || errno != ECHILD) return 4;
  pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
  return type == PTHREAD_CANCEL_DEFERRED ? 0 : 5;
}
