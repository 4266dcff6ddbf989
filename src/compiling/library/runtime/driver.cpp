#include "compiling/library/runtime/driver.h"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

#include "compiling/library/runtime/failure.h"
#include "recording/interpose/real_symbol.h"

namespace strait::runtime {
namespace {

// A function of the library that holds `anchor`. Each returns 0 for success.
template <class... Arguments>
struct Function {
  Function(const void* anchor, const char* its_name, bool is_needed = true)
      : name(its_name),
        call(reinterpret_cast<int (*)(Arguments...)>(interpose::find_beside(anchor, its_name))) {
    if (call == nullptr && is_needed) {
      throw Failure(STRAIT_LIBRARY_NO_DEVICE,
                    std::string(interpose::library_name_at(anchor)) + " has no " + name);
    }
  }

  const char* name;
  int (*call)(Arguments...);
};

// The calls that differ only in their names.
class ModuleDriver : public Driver {
 public:
  ModuleDriver(const void* anchor, const std::array<const char*, 4>& names)
      : anchor_(anchor),
        load_(anchor, names[0]),
        find_(anchor, names[1]),
        launch_(anchor, names[2]),
        unload_(anchor, names[3]) {}

  [[nodiscard]] void* load(const std::string& path) const override {
    void* module = nullptr;
    if (const int error = load_.call(&module, path.c_str()); error != 0) {
      throw Failure(STRAIT_LIBRARY_DRIVER_ERROR, "cannot load " + path + ": " + explain(load_.name, error));
    }
    return module;
  }

  [[nodiscard]] void* find(void* module, const char* kernel) const override {
    constexpr int kNotFound = 500;  // in both
    void* function = nullptr;
    const int error = find_.call(&function, module, kernel);
    if (error != 0 && error != kNotFound) {
      throw Failure(STRAIT_LIBRARY_DRIVER_ERROR, explain(find_.name, error));
    }
    return error == 0 ? function : nullptr;
  }

 protected:
  [[nodiscard]] virtual const char* error_text(int error) const = 0;

  [[nodiscard]] std::string explain(const char* function, int error) const {
    const char* text = error_text(error);
    return std::string(function) + " failed: " + (text != nullptr ? text : "unknown error") + " (" +
           std::to_string(error) + ")";
  }

  template <class Called, class... Arguments>
  void check(strait_library_status status, const Called& function, Arguments... arguments) const {
    if (const int error = function.call(arguments...); error != 0) {
      throw Failure(status, explain(function.name, error));
    }
  }

  void start(void* function, const Launch& launch, void* stream, void** parameters, void** extra) const {
    check(STRAIT_LIBRARY_DRIVER_ERROR, launch_, function, launch.grid[0], launch.grid[1], launch.grid[2],
          launch.threads, 1U, 1U, 0U, stream, parameters, extra);
  }

  const void* anchor_;
  Function<void**, const char*> load_;
  Function<void**, void*, const char*> find_;
  Function<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**>
      launch_;
  Function<void*> unload_;
};

class Cuda final : public ModuleDriver {
 public:
  explicit Cuda(const void* anchor)
      : ModuleDriver(anchor, {"cuModuleLoad", "cuModuleGetFunction", "cuLaunchKernel", "cuModuleUnload"}) {
    check(STRAIT_LIBRARY_NO_DEVICE, Function<unsigned>(anchor, "cuInit"), 0U);
  }

  [[nodiscard]] Context context() const override {
    Context context;
    check(STRAIT_LIBRARY_NO_DEVICE, get_current_, &context.handle);
    if (context.handle == nullptr) {
      // As CUDA's runtime does for a thread that has chosen no device.
      int device = 0;
      check(STRAIT_LIBRARY_NO_DEVICE, get_device_, &device, 0);
      check(STRAIT_LIBRARY_NO_DEVICE, retain_primary_, &context.handle, device);
      check(STRAIT_LIBRARY_NO_DEVICE, set_current_, context.handle);
    }
    unsigned long long id = 0;
    if (get_id_.call != nullptr) check(STRAIT_LIBRARY_DRIVER_ERROR, get_id_, context.handle, &id);
    context.id = id;
    return context;
  }

  [[nodiscard]] Device describe(const Context& /*current*/) const override {
    enum Attribute { kMultiprocessors = 16, kIntegrated = 18, kMajor = 75, kMinor = 76 };
    int device = 0;
    check(STRAIT_LIBRARY_DRIVER_ERROR, device_of_context_, &device);
    const auto get = [&](int attribute) {
      int value = 0;
      check(STRAIT_LIBRARY_DRIVER_ERROR, get_attribute_, &value, attribute, device);
      return static_cast<uint32_t>(value);
    };
    return {"sm_" + std::to_string(10 * get(kMajor) + get(kMinor)), get(kMultiprocessors),
            get(kIntegrated) != 0};
  }

  void launch(void* function, Launch& launch, void* stream) const override {
    std::array<void*, gemm::kArgumentNames.size()> parameters{};
    size_t count = 0;
    for (const gemm::ArgumentSlot& slot : launch.layout.slots) {
      if (slot.bytes != 0) parameters.at(count++) = &launch.arguments.at(slot.offset_bytes);
    }
    // The driver reads as many as the kernel declares.
    while (count < parameters.size()) parameters.at(count++) = launch.arguments.data();
    start(function, launch, stream, parameters.data(), nullptr);
  }

  void unload(const Context& context, void* module) const override {
    // After a reset of the device, the module is gone and the handle is another context's.
    unsigned long long id = 0;
    if (get_id_.call != nullptr && (get_id_.call(context.handle, &id) != 0 || id != context.id)) return;
    if (push_.call(context.handle) != 0) return;
    unload_.call(module);
    void* popped = nullptr;
    pop_.call(&popped);
  }

 private:
  [[nodiscard]] const char* error_text(int error) const override {
    const char* text = nullptr;
    get_error_text_.call(error, &text);
    return text;
  }

  Function<int, const char**> get_error_text_{anchor_, "cuGetErrorString"};
  Function<void**> get_current_{anchor_, "cuCtxGetCurrent"};
  Function<void*> set_current_{anchor_, "cuCtxSetCurrent"};
  Function<void*> push_{anchor_, "cuCtxPushCurrent_v2"};
  Function<void**> pop_{anchor_, "cuCtxPopCurrent_v2"};
  Function<void*, unsigned long long*> get_id_{anchor_, "cuCtxGetId", false};  // since CUDA 12
  Function<int*> device_of_context_{anchor_, "cuCtxGetDevice"};
  Function<int*, int> get_device_{anchor_, "cuDeviceGet"};
  Function<int*, int, int> get_attribute_{anchor_, "cuDeviceGetAttribute"};
  Function<void**, int> retain_primary_{anchor_, "cuDevicePrimaryCtxRetain"};
};

class Hip final : public ModuleDriver {
 public:
  explicit Hip(const void* anchor)
      : ModuleDriver(anchor,
                     {"hipModuleLoad", "hipModuleGetFunction", "hipModuleLaunchKernel", "hipModuleUnload"}) {
    // Since ROCm 6 the first layout of the properties has a name of its own.
    if (get_properties_.call == nullptr) get_properties_ = {anchor, "hipGetDeviceProperties"};
  }

  [[nodiscard]] Context context() const override {
    int device = 0;
    check(STRAIT_LIBRARY_NO_DEVICE, get_device_, &device);
    return {nullptr, static_cast<uint64_t>(device)};
  }

  [[nodiscard]] Device describe(const Context& current) const override {
    // Tensile goes by the first and the last. On RDNA, the plain count is of pairs of compute units.
    enum Attribute {
      kHostReachesManagedMemory = 13,
      kMultiprocessors = 63,
      kPhysicalMultiprocessors = 10015
    };
    constexpr size_t kTargetOffsetBytes = 396;  // of gcnArchName
    const auto ordinal = static_cast<int>(current.id);
    alignas(8) std::array<char, 4096> properties{};
    check(STRAIT_LIBRARY_NO_DEVICE, get_properties_, properties.data(), ordinal);
    Device device{.target = &properties[kTargetOffsetBytes]};
    if (!device.target.starts_with("gfx")) {
      throw Failure(STRAIT_LIBRARY_NO_DEVICE,
                    "HIP does not name the target of device " + std::to_string(ordinal));
    }
    int value = 0;
    if (get_attribute_.call(&value, kPhysicalMultiprocessors, ordinal) != 0) {
      check(STRAIT_LIBRARY_DRIVER_ERROR, get_attribute_, &value, kMultiprocessors, ordinal);
    }
    device.compute_units = value;
    device.is_apu = get_attribute_.call(&value, kHostReachesManagedMemory, ordinal) == 0 && value != 0;
    return device;
  }

  void launch(void* function, Launch& launch, void* stream) const override {
    const auto mark = [](uintptr_t number) { return reinterpret_cast<void*>(number); };
    size_t bytes = launch.layout.bytes;
    // HIP_LAUNCH_PARAM_BUFFER_POINTER, _BUFFER_SIZE and _END.
    std::array<void*, 5> extra{mark(1), launch.arguments.data(), mark(2), &bytes, mark(3)};
    start(function, launch, stream, nullptr, extra.data());
  }

  void unload(const Context& /*context*/, void* module) const override { unload_.call(module); }

 private:
  [[nodiscard]] const char* error_text(int error) const override {
    void* function = interpose::find_beside(anchor_, "hipGetErrorString");
    return function == nullptr ? nullptr : reinterpret_cast<const char* (*)(int)>(function)(error);
  }

  Function<int*> get_device_{anchor_, "hipGetDevice"};
  Function<void*, int> get_properties_{anchor_, "hipGetDevicePropertiesR0000", false};
  Function<int*, int, int> get_attribute_{anchor_, "hipDeviceGetAttribute"};
};

struct Vendor {
  bool is_cuda;
  const char* file;
  const char* symbol;
};

// The library is never closed.
const void* load_library(const Vendor& vendor) {
  std::vector<std::string> paths{"libcuda.so.1"};
  if (!vendor.is_cuda) {
    paths = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so",
             "/opt/rocm/lib/libamdhip64.so"};
    if (const char* root = secure_getenv("ROCM_PATH"); root != nullptr && *root != '\0') {
      paths.insert(paths.begin(), std::string(root) + "/lib/libamdhip64.so");
    }
  }
  std::string cause;
  for (const std::string& path : paths) {
    void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (const void* anchor = handle == nullptr ? nullptr : dlsym(handle, vendor.symbol)) return anchor;
    if (const char* text = dlerror(); text != nullptr && cause.empty()) cause = text;
  }
  throw Failure(STRAIT_LIBRARY_NO_DEVICE, "cannot load " + std::string(vendor.file) + ": " + cause);
}

}  // namespace

std::unique_ptr<Driver> open_driver(bool wants_cuda, bool wants_hip) {
  std::vector<std::pair<Vendor, const void*>> choices;
  for (const Vendor& vendor :
       {Vendor{false, "libamdhip64.so", "hipModuleLoad"}, {true, "libcuda.so", "cuModuleLoad"}}) {
    if (!(vendor.is_cuda ? wants_cuda : wants_hip)) continue;
    const void* anchor = interpose::find_in_loaded(vendor.file, vendor.symbol);
    const bool goes_first = anchor != nullptr && !choices.empty() && choices[0].second == nullptr;
    choices.insert(goes_first ? choices.begin() : choices.end(), {vendor, anchor});
  }
  std::string causes;
  for (const auto& [vendor, loaded] : choices) {
    try {
      const void* anchor = loaded != nullptr ? loaded : load_library(vendor);
      std::unique_ptr<Driver> driver;
      if (vendor.is_cuda) {
        driver = std::make_unique<Cuda>(anchor);
      } else {
        driver = std::make_unique<Hip>(anchor);
      }
      static_cast<void>(driver->describe(driver->context()));
      return driver;
    } catch (const Failure& failure) {
      causes += (causes.empty() ? "" : "; ") + std::string(failure.what());
    }
  }
  throw Failure(STRAIT_LIBRARY_NO_DEVICE, "there is no GPU for this library: " + causes);
}

}  // namespace strait::runtime
