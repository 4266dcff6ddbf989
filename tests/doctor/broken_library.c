/* A vendor's library that misbehaves as it is loaded, in the way that DOUBLE_FAULT names. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void misbehave(void) {
  const char* fault = getenv("DOUBLE_FAULT");
  puts("noise");
  fputs("noise\n", stderr);
  fflush(stdout);
  if (strcmp(fault, "crash") == 0) raise(SIGSEGV);
  if (strcmp(fault, "exit") == 0) exit(0);
  if (strcmp(fault, "hang") != 0) return;
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  /* With a helper that would outlive it. */
  if (fork() < 0) abort();
  for (;;) pause();
}

#ifdef VERSION
const char* ucp_get_version_string(void) { return VERSION; }
#endif
#ifdef HIPRTC
int hiprtcVersion(int* major, int* minor) { return *major = 6, *minor = 0, 0; }
#endif
#ifdef STATUS
int cuInit(void) { return STATUS; }
int cuDriverGetVersion(int* version) { return *version = 12040, 0; }
#endif
