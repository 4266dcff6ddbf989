/* usage: count_signals SIGNAL
 *
 * Prints "got" for each delivery of SIGNAL, and ends on SIGRTMAX. That one is delivered after any other that
 * is pending, so by then nothing is still on its way. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, atoi(argv[argc - 1]));
  sigaddset(&wanted, SIGRTMAX);
  sigprocmask(SIG_BLOCK, &wanted, NULL);
  setlinebuf(stdout);
  puts("ready");
  while (sigwaitinfo(&wanted, NULL) != SIGRTMAX) puts("got");
  return 0;
}
