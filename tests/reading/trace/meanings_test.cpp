// A function means the same in a new recording, where the probe's table says so, as in an old one, where
// old_meanings does. Only a function that no old recording can have may be left out of these tests.
#include <gtest/gtest.h>

#include "base/text.h"
#include "reading/trace/names.h"
#include "reading/trace/old_meanings.h"
#include "recording/format/mpi_functions.h"
#include "recording/format/no_core.h"
#include "recording/format/rtc_event_types.h"
#include "recording/format/sampling.h"
#include "recording/format/shmem_functions.h"
#include "recording/format/storage_event_types.h"
#include "recording/format/stored_meaning.h"
#include "recording/format/ucx_functions.h"
#include "recording/probes/ccl/event_types.h"
#include "recording/probes/gpu/names.h"
#include "recording/probes/gpu_shmem/functions.h"
#include "recording/probes/rocm/event_types.h"

namespace strait {
namespace {

using namespace format;

std::tuple<int, int, uint32_t> numbers(const Meaning& meaning) {
  return {static_cast<int>(meaning.paradigm), static_cast<int>(meaning.operation), meaning.traits};
}

void expect_as_of_old(const char* layer, std::string_view name, const Meaning& meaning) {
  EXPECT_EQ(numbers(meaning), numbers(trace::old_meanings::of_function(layer, name))) << name;
}

void expect_as_of_old(const EventType& type) {
  const StoredMeaning stored(type.meaning, type.fields);
  const Meaning meaning = parse_meaning(stored.text()).value_or(Meaning{});
  expect_as_of_old(type.layer, type.name.data(), meaning);
  for (size_t i = 0; i < type.fields.size(); ++i) {
    const Field& field = type.fields[i];
    EXPECT_EQ(parse_role(stored.text(), i), trace::old_meanings::of_field(meaning, field.name, field.kind))
        << type.name.data() << ": " << field.name;
  }
}

void expect_as_of_old(std::span<const EventType> types) {
  for (const EventType& type : types) expect_as_of_old(type);
}

TEST(Meanings, OfMpi) {
  using namespace mpi;
  for (const Function& function : kFunctions) expect_as_of_old(function.event_type);
  expect_as_of_old(std::array{kReceivedNow, kReceivedToo, kReceivedLater, kFound, kMatched, kCompleted,
                              kCancelled, kStartedSend, kStartedReceive, kStartedCollective, kReadNow,
                              kReadLater, kCreated, kFilteredCall, kFreed});
}

TEST(Meanings, OfOpenShmem) {
  for (size_t index = 0; index < shmem::kFunctionCount; ++index) {
    const shmem::Function function = shmem::function_at(index);
    expect_as_of_old(shmem::kLayer, function.name().data(), shmem::kMeaning.with(what_it_does(function.row)));
  }
}

TEST(Meanings, OfUcx) {
  using namespace ucx;
  for (const Function& function : kFunctions) expect_as_of_old(function.event_type);
  expect_as_of_old(
      std::array{kAmHandler, kCompletion, kCompletedNote, kTagArrivedNote, kArrivedNote, kPackedNote});
}

TEST(Meanings, OfTheOtherTables) {
  for (const auto& types : strait::ccl::kEventTypes) {
    // Every log that has these states their meanings.
    const std::string_view name = types[0].name.data();
    if (!name.ends_with("Signal") && name != "ncclCommGrow") expect_as_of_old(types);
  }
  for (const auto& types : gpu_shmem::kEventTypes) expect_as_of_old(types);
  for (const auto& types : storage::kEventTypes) expect_as_of_old(types);
  expect_as_of_old(rtc::kCalls);
  expect_as_of_old(std::array{rtc::kResult, sampling::kCpuTimeSample, sampling::kRealTimeSample,
                              sampling::kProcessCounter, no_core::kEventType});
  using namespace gpu::event_type;
  expect_as_of_old(std::array{kKernel, kHostToDevice, kDeviceToHost, kDeviceToDevice, kHostToHost, kFill,
                              rocm::event_type::kScratch, rocm::event_type::kAllocation});
  expect_as_of_old(kNestedRange);
  expect_as_of_old(kFreeRange);
}

TEST(Meanings, OfCallsThatAreNamedAtRunTime) {
  const std::initializer_list<std::pair<EventType, const char*>> layers{
      {gpu::event_type::kCudaCall,
       "cuInit cudaLaunchKernel cudaGraphLaunch cudaMemcpyAsync cuMemsetD8 cudaMalloc cudaHostAlloc "
       "cudaFreeHost "
       "cuMemMap cudaHostRegister cudaHostUnregister cudaDeviceSynchronize cudaEventQuery "
       "cudaStreamWaitEvent "
       "cuModuleLoadData cudaGraphInstantiate cudaGraphUpload cudaMemPoolDestroy cudaDriverGetVersion "
       "cudaSetDevice"},
      {gpu::event_type::kHipCall,
       "hipInit hipModuleLaunchKernel hipMemcpy hipHostMalloc hipStreamSynchronize"},
      {rocm::event_type::kHsaCall,
       "hsa_init hsa_signal_wait_scacquire hsa_amd_memory_pool_allocate hsa_memory_deregister "
       "hsa_queue_create "
       "hsa_ext_program_finalize"},
      {rocm::event_type::kRocDecodeCall, "rocDecDecodeFrame rocDecDestroyDecoder"},
      {rocm::event_type::kRocJpegCall, "rocJpegDecode rocJpegDestroy"}};
  for (const auto& [type, names] : layers) {
    expect_as_of_old(type);
    for (const std::string& name : split(names, " ")) {
      expect_as_of_old(type.layer, name, gpu::meaning_of_call(type.meaning, name));
    }
  }
}

TEST(Meanings, OfKernels) {
  const EventType& type = gpu::event_type::kKernel;
  for (const auto& [symbol, communicates] :
       {std::pair{"_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE", true},
        {"_Z22ncclDevKernel_SendRecvPv", true},
        {"rccl_main_kernel", true},
        {"_ZN4nccl4copyEPv", true},
        {"_Z7stencilP8ncclComm", false},
        {"_Z", false},
        {"sum_for_nccl", false}}) {
    const Meaning meaning = gpu::meaning_of_kernel(type.meaning, symbol);
    EXPECT_EQ(meaning.is(kCommunicates), communicates) << symbol;
    expect_as_of_old(type.layer, trace::demangle(symbol), meaning);
  }
}

}  // namespace
}  // namespace strait
