/* What the doubles of NVML and ROCm SMI share. GPU n is 10 n + 5 percent busy at 40 + n degrees, draws
 * 100.25 + n watts and uses n + 1 GiB. A metric is one of busy, temp, power and mem_usage.
 *
 *   DOUBLE_MONITOR_START_MS     starting takes this long
 *   DOUBLE_MONITOR_MEGAHERTZ    the clock, which is otherwise not supported
 *   DOUBLE_MONITOR_THROTTLE     NVML's reasons for it, likewise
 *   DOUBLE_MONITOR_REFUSES      it does not start
 *   DOUBLE_MONITOR_UNSUPPORTED  metrics that the GPUs lack
 *   DOUBLE_MONITOR_FAILS        metrics of which every other query fails, after writing 0
 *   DOUBLE_MONITOR_LOG          a file that gets a line for each query: metric, GPU, and ok, failed or
 * unsupported
 */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum answer { kOk, kFailed, kUnsupported };
enum metric { kBusy, kTemperature, kPower, kMemory };
static const char* const kMetricNames[] = {"busy", "temp", "power", "mem_usage"};

static inline int names(const char* variable, const char* word) {
  const char* words = getenv(variable);
  return words != NULL && strstr(words, word) != NULL;
}

static inline int starts(void) {
  const char* delay_ms = getenv("DOUBLE_MONITOR_START_MS");
  if (delay_ms != NULL) usleep(1000 * atoi(delay_ms));
  return getenv("DOUBLE_MONITOR_REFUSES") == NULL;
}

/* In percent, degrees, milliwatts or bytes. */
static inline enum answer query(enum metric metric, int gpu, uint64_t* value) {
  static unsigned queries[4][16];
  static const char* const kAnswers[] = {"ok", "failed", "unsupported"};
  const int values[] = {10 * gpu + 5, 40 + gpu, 100250 + 1000 * gpu, gpu + 1};
  enum answer answer = kOk;
  if (names("DOUBLE_MONITOR_FAILS", kMetricNames[metric]) && queries[metric][gpu]++ % 2 == 0) {
    answer = kFailed;
  }
  if (names("DOUBLE_MONITOR_UNSUPPORTED", kMetricNames[metric])) answer = kUnsupported;
  *value = answer == kOk ? (uint64_t)values[metric] << (metric == kMemory ? 30 : 0) : 0;
  const char* log_path = getenv("DOUBLE_MONITOR_LOG");
  FILE* log = log_path != NULL ? fopen(log_path, "a") : NULL;
  if (log != NULL) {
    fprintf(log, "%s %d %s\n", kMetricNames[metric], gpu, kAnswers[answer]);
    fclose(log);
  }
  return answer;
}
