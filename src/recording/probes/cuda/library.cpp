#include "recording/probes/cuda/library.h"

#include <dlfcn.h>

#include "recording/interpose/binder.h"
#include "recording/probes/cuda/find_cupti.h"
#include "recording/probes/gpu/options.h"
#include "recording/record/messages.h"

namespace strait::cuda {

cupti::Functions api;

namespace {

constexpr const char* kTopic = "cupti";
constexpr const char* kConsequence = "CUDA calls, kernels and copies are not recorded";

// An address inside the library, or null.
void* find_library() {
  const char* named = gpu::options().cupti_library.data();
  void* symbol = find_cupti(named);
  const char* error = dlerror();
  if (symbol != nullptr) return symbol;
  if (named[0] != '\0') {
    record::give_notice(kTopic, "CUPTI_LIBRARY cannot be used: %s. %s.", error, kConsequence);
  } else {
    record::give_notice(kTopic,
                        "CUPTI was not found, so %s. Set CUDA_HOME to a CUDA toolkit, or "
                        "STRAIT_CUPTI_LIBRARY to its libcupti.so.",
                        kConsequence);
  }
  return nullptr;
}

}  // namespace

bool load_cupti() {
  void* library = find_library();
  if (library == nullptr) return false;
  interpose::Binder binder{library};
  STRAIT_REQUIRE(cuptiGetVersion)
  STRAIT_REQUIRE(cuptiGetResultString)
  STRAIT_REQUIRE(cuptiGetTimestamp)
  STRAIT_REQUIRE(cuptiGetDeviceId)
  STRAIT_REQUIRE(cuptiGetGraphNodeId)
  STRAIT_REQUIRE(cuptiSubscribe)
  STRAIT_REQUIRE(cuptiUnsubscribe)
  STRAIT_REQUIRE(cuptiGetCallbackName)
  STRAIT_REQUIRE(cuptiEnableCallback)
  STRAIT_REQUIRE(cuptiActivitySetAttribute)
  STRAIT_REQUIRE(cuptiActivityRegisterCallbacks)
  STRAIT_REQUIRE(cuptiActivityEnable)
  STRAIT_REQUIRE(cuptiActivityDisable)
  STRAIT_REQUIRE(cuptiActivityFlushAll)
  STRAIT_REQUIRE(cuptiActivityGetNextRecord)
  STRAIT_REQUIRE(cuptiActivityGetNumDroppedRecords)
  uint32_t version = 0;
  if (api.cuptiGetVersion != nullptr) api.cuptiGetVersion(&version);
  if (version < cupti::kOldestVersion) {
    record::give_notice(
        kTopic, "%s has version %u of CUPTI's interface, and Strait needs %u (CUDA 11.8) or later. %s.",
        interpose::library_name_at(library), version, cupti::kOldestVersion, kConsequence);
  } else if (binder.missing != nullptr) {
    record::give_notice(kTopic, "%s lacks %s. %s.", interpose::library_name_at(library), binder.missing,
                        kConsequence);
  }
  return version >= cupti::kOldestVersion && binder.missing == nullptr;
}

const char* describe(cupti::Result result) {
  const char* text = nullptr;
  api.cuptiGetResultString(result, &text);
  return text != nullptr ? text : "an unknown error";
}

}  // namespace strait::cuda
