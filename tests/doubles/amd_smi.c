// Stands in for libamd_smi.so from ROCm 7.12 on, which exports only rsmi_init of ROCm SMI. It has the GPUs of
// rocm_smi.cpp, last first, two to a socket, and the settings of monitors.h. They draw whole watts.
//
// They are MI300s, which run at 1700 MHz, and are throttled for power in a quarter of the time. With -DMI200
// they have the average power and the edge's temperature, and do not count their throttling.
#include "monitors.h"

#define PUT(type, record, offset, value) memcpy((char*)(record) + (offset), &(type){value}, sizeof(type))

enum { kGpus = 8, kTableBytes = 4600, kNotLoaded = 34 };
static const int kStatuses[] = {[kOk] = 0, [kFailed] = 30, [kUnsupported] = 2};
// A handle points to its GPU's index, and a socket's to that of its first.
static const int kIndexes[kGpus] = {7, 6, 5, 4, 3, 2, 1, 0};

int rsmi_init(void) { abort(); }
int amdsmi_init(uint64_t flags) { return flags == 2 && starts() ? 0 : kNotLoaded; }

int amdsmi_status_code_to_string(int status, const char** text) {
  *text = status == kNotLoaded ? "Driver not loaded" : "Unknown";
  return 0;
}

int amdsmi_get_socket_handles(uint32_t* count, const int** sockets) {
  if (*count > kGpus / 2) *count = kGpus / 2;
  for (size_t i = 0; i < *count; ++i) sockets[i] = &kIndexes[2 * i];
  return 0;
}

int amdsmi_get_processor_handles(const int* socket, uint32_t* count, const int** processors) {
  if (*count > 2) *count = 2;
  for (size_t i = 0; i < *count; ++i) processors[i] = socket + i;
  return 0;
}

int amdsmi_get_gpu_bdf_id(const int* gpu, uint64_t* address) {
  *address = 2ULL << 32 | (0x10ULL + *gpu) << 8;
  return 0;
}

int amdsmi_get_gpu_asic_info(const int* gpu, char* info) {
  memset(info, 0, 896);
  return snprintf(info, 256, "Double MI%d00", *gpu) < 0;
}

int amdsmi_get_gpu_enumeration_info(const int* gpu, char* info) {
  return snprintf(info + 16, 256, "GPU-abc%d00000000beef", *gpu) < 0;
}

int amdsmi_get_gpu_memory_usage(const int* gpu, uint32_t type, uint64_t* bytes) {
  return kStatuses[type == 0 ? query(kMemory, *gpu, bytes) : kUnsupported];
}

// It fails as a whole, when the query of "busy" does.
int amdsmi_get_gpu_metrics_info(const int* gpu, char* table) {
  uint64_t percent = 0;
  const enum answer answer = query(kBusy, *gpu, &percent);
  memset(table, 0xff, kTableBytes);
  PUT(uint16_t, table, 16, percent);
#ifdef MI200
  PUT(uint16_t, table, 4, 40 + *gpu);
  PUT(uint16_t, table, 22, 100 + *gpu);
  PUT(uint16_t, table, 54, 1700);
#else
  static uint64_t queries[kGpus];
  const uint64_t step = ++queries[*gpu];
  PUT(uint16_t, table, 6, 40 + *gpu);
  PUT(uint16_t, table, 120, 100 + *gpu);
  // Two links, which move 3 KiB in and 7 KiB out after the first query.
  for (int link = 0; link < 2; ++link) {
    PUT(uint64_t, table, 184 + 8 * link, 900 + (step > 1) * (1 + link));
    PUT(uint64_t, table, 248 + 8 * link, 900 + (step > 1) * (3 + link));
  }
  PUT(uint16_t, table, 74, 16);
  PUT(uint16_t, table, 76, 320);
  PUT(uint16_t, table, 312, 1700);
  PUT(uint64_t, table, 424, 5000 + 100 * step);
  PUT(uint64_t, table, 440, 25 * step);
  PUT(uint64_t, table, 448, 4000);
#endif
  return kStatuses[answer];
}
