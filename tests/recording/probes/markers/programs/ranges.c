/* Runs the scenario that its argument names, and prints the levels that some calls return. */
#include NVTX_HEADER

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ATTRIBUTES(type, member, value)                            \
  (&(nvtxEventAttributes_t){.version = NVTX_VERSION,               \
                            .size = sizeof(nvtxEventAttributes_t), \
                            .messageType = type,                   \
                            .message.member = value})
#define ASCII(text) ATTRIBUTES(NVTX_MESSAGE_TYPE_ASCII, ascii, text)
#define WIDE(text) ATTRIBUTES(NVTX_MESSAGE_TYPE_UNICODE, unicode, text)
#define REGISTERED(handle) ATTRIBUTES(NVTX_MESSAGE_TYPE_REGISTERED, registered, handle)

static void show(int level) { printf("%d ", level); }

static void nested(void) {
  show(nvtxRangePushA("outer"));
  for (int i = 0; i < 2; ++i) {
    show(nvtxRangePushEx(ASCII("inner")));
    nvtxMarkA("mark");
    show(nvtxRangePop());
  }
  show(nvtxRangePop());
  show(nvtxRangePop());
}

static void strings(void) {
  char changing[] = "registered";
  const nvtxDomainHandle_t domain = nvtxDomainCreateW(L"domain");
  const nvtxStringHandle_t narrow = nvtxDomainRegisterStringA(domain, changing);
  changing[0] = 'X';
  nvtxDomainMarkEx(domain, REGISTERED(narrow));
  nvtxMarkEx(REGISTERED(nvtxDomainRegisterStringW(NULL, L"registered \u00e9")));
  nvtxMarkW(L"mark \u00e9\u20ac\U0001F680");
  nvtxRangePushW(L"push \u20ac");
  nvtxRangePop();
  nvtxRangeEnd(nvtxRangeStartW(L"start \u20ac"));
  nvtxRangeEnd(nvtxRangeStartEx(WIDE(L"attributes \u20ac")));
  nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, ASCII("\"quoted\"\n\xff")));
  nvtxMarkA(NULL);
  nvtxDomainMarkEx(nvtxDomainCreateA("NCCL"), ASCII("ncclAllReduce"));
}

static void* end_range(void* id) {
  nvtxRangeEnd(*(nvtxRangeId_t*)id);
  return NULL;
}

static void across_threads(void) {
  nvtxRangeId_t first = nvtxRangeStartA("first");
  const nvtxRangeId_t second = nvtxRangeStartA("second");
  pthread_t thread;
  pthread_create(&thread, NULL, end_range, &first);
  pthread_join(thread, NULL);
  nvtxRangeEnd(second);
  nvtxRangeEnd(second);
  nvtxRangeEnd(12345);
}

static void domains(void) {
  const nvtxDomainHandle_t a = nvtxDomainCreateA("a"), b = nvtxDomainCreateA("b");
  show(nvtxDomainRangePushEx(a, ASCII("in a")));
  show(nvtxDomainRangePushEx(b, ASCII("in b")));
  show(nvtxRangePop());
  show(nvtxDomainRangePop(nvtxDomainCreateA("a")));
  nvtxMarkA("between");
  show(nvtxDomainRangePop(b));
  nvtxMarkA("after");
}

/* One of the two is always open. */
static void leapfrog(void) {
  const nvtxDomainHandle_t own = nvtxDomainCreateA("own");
  for (int i = 0; i < 100; ++i) {
    nvtxRangePushA("default");
    if (i != 0) nvtxDomainRangePop(own);
    nvtxDomainRangePushEx(own, ASCII("own"));
    nvtxRangePop();
  }
  nvtxDomainRangePop(own);
}

static void* push_many(void* domain) {
  int level = 0;
  for (int i = 0; i < 2000; ++i) level = nvtxDomainRangePushEx(domain, ASCII("forgotten"));
  show(level);
  show(nvtxDomainRangePop(domain));
  return NULL;
}

static void unpopped_in_domain(void) {
  const nvtxDomainHandle_t own = nvtxDomainCreateA("own");
  nvtxDomainRangePushEx(own, ASCII("whole run"));
  pthread_t thread;
  pthread_create(&thread, NULL, push_many, own);
  pthread_join(thread, NULL);
}

static void deep(void) {
  int level = 0;
  for (int i = 0; i < 100; ++i) level = nvtxRangePushA("level");
  show(level);
  for (int i = 0; i < 100; ++i) level = nvtxRangePop();
  show(level);
  nvtxMarkA("after");
}

static void* push_only(void* name) {
  nvtxRangePushA(name);
  return NULL;
}

static void unpopped(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, push_only, "in thread");
  pthread_join(thread, NULL);
  push_only("in main");
  nvtxMarkA("mark");
}

static void forks(void) {
  const nvtxStringHandle_t name = nvtxDomainRegisterStringA(NULL, "in both");
  const nvtxRangeId_t started = nvtxRangeStartA("started");
  nvtxRangePushA("pushed");
  nvtxDomainRangePushEx(nvtxDomainCreateA("own"), ASCII("in domain"));
  const pid_t child = fork();
  nvtxDomainRangePop(nvtxDomainCreateA("own"));
  nvtxMarkEx(REGISTERED(name));
  nvtxRangePop();
  nvtxRangeEnd(started);
  if (child != 0) waitpid(child, NULL, 0);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } kScenarios[] = {{"nested", nested},   {"strings", strings},   {"across_threads", across_threads},
                    {"domains", domains}, {"deep", deep},         {"unpopped", unpopped},
                    {"forks", forks},     {"leapfrog", leapfrog}, {"unpopped_in_domain", unpopped_in_domain}};
  for (size_t i = 0; argc > 1 && i < sizeof kScenarios / sizeof *kScenarios; ++i) {
    if (strcmp(argv[1], kScenarios[i].name) == 0) kScenarios[i].run();
  }
}
