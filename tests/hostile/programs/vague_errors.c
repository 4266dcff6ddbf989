// A filesystem that, like sshfs, reports "it exists" as EPERM. Another node always makes a folder or job.json
// first.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int vague(int result, int is_lost_race) {
  if (result < 0 ? errno != EEXIST : !is_lost_race) return result;
  errno = EPERM;
  return -1;
}

int open(const char* path, int flags, int mode) { return vague(NEXT(open)(path, flags, mode), 0); }

int mkdir(const char* path, unsigned mode) { return vague(NEXT(mkdir)(path, mode), 1); }

int link(const char* from, const char* to) {
  return vague(NEXT(link)(from, to), strstr(to, "job.json") != 0);
}
