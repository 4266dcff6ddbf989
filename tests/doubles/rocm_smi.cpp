// Stands in for librocm_smi64.so, and is in C++ as that is. It lists eight GPUs. GPU n, in KFD's order, has
// the unique id 0xabc<n>00000000beef and the PCI address 0002:<0x10 + n>:00.0. monitors.h has its other
// settings.
//
//   DOUBLE_SMI_ORDER   its own order of them, such as "76543210"
//   DOUBLE_SMI_THROWS  init, or metrics, that print and throw
//   DOUBLE_SMI_NO_IDS  the GPUs have no unique id
//   -DROCM_6           as on MI300: the junction's temperature, and the current power in place of the average
#include <iostream>
#include <stdexcept>

#include "monitors.h"

namespace {

constexpr int kNotSupported = 2;
constexpr int kStatuses[] = {0, 3, kNotSupported};

// The real one's list of devices is destroyed at exit, and is in a function too.
void check_alive() {
  static bool is_destroyed = false;
  static const struct Devices {
    ~Devices() { is_destroyed = true; }
  } devices;
  if (is_destroyed) abort();
}

void throw_if_asked(const char* word) {
  if (!names("DOUBLE_SMI_THROWS", word)) return;
  std::cerr << "rocm_smi: about to throw\n";
  throw std::runtime_error(word);
}

int gpu_at(uint32_t position) {
  check_alive();
  const char* order = getenv("DOUBLE_SMI_ORDER");
  return order != nullptr ? order[position] - '0' : static_cast<int>(position);
}

template <class Number>
int answer_with(metric wanted, uint32_t position, int scale, Number* number) {
  throw_if_asked(kMetricNames[wanted]);
  uint64_t value = 0;
  const int status = kStatuses[query(wanted, gpu_at(position), &value)];
  *number = static_cast<Number>(value * scale);
  return status;
}

}  // namespace

extern "C" {

int rsmi_init(uint64_t /*flags*/) {
  check_alive();
  throw_if_asked("init");
  const int status = starts() != 0 ? 0 : 8;
  check_alive();
  return status;
}

int rsmi_status_string(int /*status*/, const char** text) {
  *text = "An error occurred during initialization";
  return 0;
}

int rsmi_num_monitor_devices(uint32_t* count) {
  const char* order = getenv("DOUBLE_SMI_ORDER");
  *count = order != nullptr ? strlen(order) : 8;
  return 0;
}

int rsmi_dev_name_get(uint32_t position, char* name, size_t size) {
  snprintf(name, size, "Double MI%d00", gpu_at(position));
  return 0;
}

int rsmi_dev_unique_id_get(uint32_t position, uint64_t* id) {
  *id = 0xabc0'0000'0000'beef | static_cast<uint64_t>(gpu_at(position)) << 48U;
  return getenv("DOUBLE_SMI_NO_IDS") != nullptr ? kNotSupported : 0;
}

int rsmi_dev_pci_id_get(uint32_t position, uint64_t* address) {
  *address = uint64_t{2} << 32U | static_cast<uint64_t>(0x10 + gpu_at(position)) << 8U;
  return 0;
}

int rsmi_dev_busy_percent_get(uint32_t position, uint32_t* percent) {
  return answer_with(kBusy, position, 1, percent);
}

int rsmi_dev_memory_usage_get(uint32_t position, uint32_t type, uint64_t* bytes) {
  return type == 0 ? answer_with(kMemory, position, 1, bytes) : kNotSupported;
}

#ifdef ROCM_6
constexpr uint32_t kSensor = 1;
int rsmi_dev_power_ave_get(uint32_t /*position*/, uint32_t /*sensor*/, uint64_t* /*microwatts*/) {
  return kNotSupported;
}
int rsmi_dev_power_get(uint32_t position, uint64_t* microwatts, uint32_t* type) {
  *type = 1;
  return answer_with(kPower, position, 1000, microwatts);
}
#else
constexpr uint32_t kSensor = 0;
int rsmi_dev_power_ave_get(uint32_t position, uint32_t sensor, uint64_t* microwatts) {
  return sensor == 0 ? answer_with(kPower, position, 1000, microwatts) : kNotSupported;
}
#endif

struct Frequencies {
#ifdef ROCM_6
  bool has_deep_sleep;
#endif
  uint32_t count;
  uint32_t current;
  uint64_t hertz[32];
};

int rsmi_dev_gpu_clk_freq_get(uint32_t /*position*/, uint32_t clock, Frequencies* list) {
  const char* megahertz = getenv("DOUBLE_MONITOR_MEGAHERTZ");
  if (clock != 0 || megahertz == nullptr) return kNotSupported;
  *list = {};
  list->count = 3;
  list->current = 1;
  list->hertz[1] = strtoull(megahertz, nullptr, 10) * 1'000'000;
  return 0;
}

int rsmi_dev_temp_metric_get(uint32_t position, uint32_t sensor, uint32_t metric, int64_t* millidegrees) {
  return sensor == kSensor && metric == 0 ? answer_with(kTemperature, position, 1000, millidegrees)
                                          : kNotSupported;
}
}
