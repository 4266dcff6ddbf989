// Spends its time inside std::map and the C library, beside a helper's thread.
#include <cstdlib>
#include <ctime>
#include <map>

extern "C" void start_helper();

[[gnu::noinline]] void tally(std::map<unsigned, int>& counts) {
  for (unsigned i = 0; i < 100000; ++i) {
    counts[i * 2654435761U % 64] += std::strtod("1.23456789", nullptr) > 1 ? 1 : 0;
  }
}

int main() {
  start_helper();
  std::map<unsigned, int> counts;
  for (timespec used{}; used.tv_sec == 0 && used.tv_nsec < 400'000'000;
       clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used)) {
    tally(counts);
  }
}
