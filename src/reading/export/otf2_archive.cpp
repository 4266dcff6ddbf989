#include "reading/export/otf2_archive.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace strait::exports::otf2 {
namespace {

constexpr size_t kLongestText = 65'536;  // a definition must fit in a chunk
constexpr uint32_t kUndefined = OTF2_UNDEFINED_UINT32;
constexpr OTF2_AttributeRef kSiteAttribute = kExtraNames.size();

// The library must not go on after a failure: when a write fails it frees the file's buffer, and then writes
// that again as it closes the file. It also reports some failures only here.
OTF2_ErrorCode throw_failure(void* /*data*/, const char* /*file*/, uint64_t /*line*/,
                             const char* /*function*/, OTF2_ErrorCode code, const char* /*format*/,
                             va_list /*arguments*/) {
  if (code > OTF2_SUCCESS) check(code);
  return code;
}

OTF2_FlushType always_flush(void* /*data*/, OTF2_FileType /*type*/, OTF2_LocationRef /*location*/,
                            void* /*caller*/, bool /*is_final*/) {
  return OTF2_FLUSH;
}

template <class Handle>
Handle* checked(Handle* handle) {
  check(handle != nullptr ? OTF2_SUCCESS : OTF2_ERROR_INVALID);
  return handle;
}

OTF2_RegionRole role_of(const trace::Function& function) {
  using enum format::Operation;
  if (function.is_region) return OTF2_REGION_ROLE_CODE;
  if (function.runs_on_gpu() && !function.is_kernel()) return OTF2_REGION_ROLE_DATA_TRANSFER;
  if (!function.meaning.is_between_ranks()) return OTF2_REGION_ROLE_FUNCTION;
  if (function.is(format::Topic::kOneSided)) return OTF2_REGION_ROLE_RMA;
  if (function.is(format::Topic::kFile)) return OTF2_REGION_ROLE_FILE_IO;
  if (function.is(format::Topic::kMessage)) return OTF2_REGION_ROLE_POINT2POINT;
  switch (function.meaning.operation) {
    case kBarrier: return OTF2_REGION_ROLE_BARRIER;
    case kBroadcast:
    case kScatter: return OTF2_REGION_ROLE_COLL_ONE2ALL;
    case kGather:
    case kReduce: return OTF2_REGION_ROLE_COLL_ALL2ONE;
    case kAllGather:
    case kAllToAll:
    case kAllReduce:
    case kScan:
    case kReduceScatter: return OTF2_REGION_ROLE_COLL_ALL2ALL;
    case kExclusiveScan:
    case kOtherCollective: return OTF2_REGION_ROLE_COLL_OTHER;
    default: return OTF2_REGION_ROLE_FUNCTION;
  }
}

OTF2_Paradigm paradigm_of(const Source& source, const trace::Function& function) {
  using enum format::Paradigm;
  if (function.is(kMessagePassing)) return OTF2_PARADIGM_MPI;
  if (function.is(kPgas) || function.is(kGpuPgas)) return OTF2_PARADIGM_SHMEM;
  if (!function.is(kGpu)) return function.is_region ? OTF2_PARADIGM_USER : OTF2_PARADIGM_NONE;
  const auto has_amd_gpu = [](const trace::Process& process) {
    return !process.gpus.empty() && to_lower(process.gpus.begin()->second.vendor) == "amd";
  };
  const bool is_amd =
      function.runs_on_gpu() ? std::ranges::any_of(source.processes, has_amd_gpu) : function.is(format::kAmd);
  return is_amd ? OTF2_PARADIGM_HIP : OTF2_PARADIGM_CUDA;
}

OTF2_Paradigm paradigm_of(const Job::Communicator& communicator) {
  return communicator.paradigm == format::Paradigm::kMessagePassing ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_SHMEM;
}

// Those by which the ranks are numbered.
std::set<OTF2_Paradigm> paradigms_of(const Job& job) {
  std::set<OTF2_Paradigm> paradigms;
  for (const Job::Communicator& communicator : job.communicators) paradigms.insert(paradigm_of(communicator));
  if (job.ranks != 0 && paradigms.empty()) paradigms.insert(OTF2_PARADIGM_MPI);
  return paradigms;
}

}  // namespace

void check(OTF2_ErrorCode code) {
  if (code != OTF2_SUCCESS) throw Error(OTF2_Error_GetDescription(code));
}

Archive::Archive(const Source& source, const Job& job, const fs::path& folder, const std::string& name,
                 const trace::Window& extent)
    : source_(source),
      job_(job),
      sites_(source.locations.size(), kUndefined),
      regions_(source.recording.functions.size(), kUndefined) {
  static constexpr OTF2_FlushCallbacks kFlush{always_flush, nullptr};
  OTF2_Error_RegisterCallback(throw_failure, nullptr);
  // Every location clears a chunk of each kind, so they are as small as a group of all ranks allows.
  const uint64_t definition_bytes =
      std::clamp<uint64_t>(16 * job.ranks, OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
  archive_ = checked(OTF2_Archive_Open(folder.c_str(), name.c_str(), OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                       definition_bytes, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
  check(OTF2_Archive_SetFlushCallbacks(archive_, &kFlush, nullptr));
  check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_));
  check(OTF2_Archive_SetCreator(archive_, "Strait"));
  // Tools that replay the messages ask for this, and otf2_matching.h keeps the promise.
  // names: format
  check(OTF2_Archive_SetBoolProperty(archive_, "OTF2::MPI_COMMUNICATION_COMPLETE", true, false));
  check(OTF2_Archive_OpenEvtFiles(archive_));
  check(OTF2_Archive_OpenDefFiles(archive_));
  definitions_ = checked(OTF2_Archive_GetGlobalDefWriter(archive_));
  check(OTF2_GlobalDefWriter_WriteClockProperties(definitions_, 1'000'000'000, extent.start_ns,
                                                  extent.end_ns - extent.start_ns,
                                                  source.recording.origin_unix_ns + extent.start_ns));
  for (OTF2_AttributeRef i = 0; i <= kSiteAttribute; ++i) {
    const OTF2_StringRef text = string(i == kSiteAttribute ? kSiteName : kExtraNames.at(i));
    check(OTF2_GlobalDefWriter_WriteAttribute(definitions_, i, text, text,
                                              i == kSiteAttribute ? OTF2_TYPE_STRING : OTF2_TYPE_INT64));
  }
  for (const OTF2_Paradigm paradigm : paradigms_of(job)) {
    check(OTF2_GlobalDefWriter_WriteParadigm(definitions_, paradigm,
                                             string(paradigm == OTF2_PARADIGM_MPI ? "MPI" : "SHMEM"),
                                             OTF2_PARADIGM_CLASS_PROCESS));
  }
  define_processes();
}

OTF2_StringRef Archive::string(std::string_view text) {
  const auto [entry, is_new] = strings_.try_emplace(printable(text.substr(0, kLongestText)), strings_.size());
  if (is_new) check(OTF2_GlobalDefWriter_WriteString(definitions_, entry->second, entry->first.c_str()));
  return entry->second;
}

void Archive::define_processes() {
  const OTF2_StringRef machine = string("machine");
  check(OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions_, 0, machine, machine, kUndefined));
  check(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(definitions_, 0, OTF2_SYSTEM_TREE_DOMAIN_MACHINE));
  for (const trace::Process* process : job_.processes) {
    const auto [host, is_new] = hosts_.try_emplace(process->host, hosts_.size() + 1);
    if (is_new) {
      check(OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions_, host->second, string(process->host),
                                                     string("node"), 0));
      check(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(definitions_, host->second,
                                                           OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY));
    }
    const std::string name = process->world_size != 0 ? fmt::format("MPI Rank {}", process->rank)
                                                      : fmt::format("Rank {} {} {}", process->rank,
                                                                    process->program(), process->pid);
    check(OTF2_GlobalDefWriter_WriteLocationGroup(definitions_, group_count_++, string(name),
                                                  OTF2_LOCATION_GROUP_TYPE_PROCESS, host->second,
                                                  kUndefined));
  }
}

OTF2_LocationGroupRef Archive::add_gpu(OTF2_LocationGroupRef process, int64_t gpu) {
  const trace::Process& owner = *job_.processes[process];
  check(OTF2_GlobalDefWriter_WriteLocationGroup(
      definitions_, group_count_, string(fmt::format("Rank {} {}", owner.rank, trace::gpu_name(gpu))),
      OTF2_LOCATION_GROUP_TYPE_ACCELERATOR, hosts_.at(owner.host), process));
  return group_count_++;
}

OTF2_RegionRef Archive::region(const trace::Function& function) {
  OTF2_RegionRef& id = regions_[function.index];
  if (id != kUndefined) return id;
  id = region_count_++;
  const std::vector<std::string>& strings = source_.recording.strings;
  const OTF2_Paradigm paradigm = paradigm_of(source_, function);
  // Score-P's traces have "MPI" for the file of an MPI function, and tools group by that.
  check(OTF2_GlobalDefWriter_WriteRegion(
      definitions_, id, string(strings[function.name]), string(strings[function.symbol]), string(""),
      role_of(function), paradigm, OTF2_REGION_FLAG_NONE, string(to_upper(strings[function.layer])), 0, 0));
  return id;
}

OTF2_RmaWinRef Archive::window(uint32_t communicator) {
  return windows_.try_emplace(communicator, windows_.size()).first->second;
}

Location Archive::open(OTF2_LocationGroupRef group, uint64_t number, std::string name,
                       OTF2_LocationType type) {
  const OTF2_LocationRef id = number << 32U | group;
  return {id, checked(OTF2_Archive_GetEvtWriter(archive_, id)), std::move(name), type};
}

// Readers open a file of definitions for every location, though it has none.
void Archive::close(const Location& location) {
  uint64_t events = 0;
  check(OTF2_EvtWriter_GetNumberOfEvents(location.events, &events));
  check(OTF2_Archive_CloseEvtWriter(archive_, location.events));
  check(OTF2_Archive_CloseDefWriter(archive_, checked(OTF2_Archive_GetDefWriter(archive_, location.id))));
  check(OTF2_GlobalDefWriter_WriteLocation(definitions_, location.id, string(location.name), location.type,
                                           events, static_cast<OTF2_LocationGroupRef>(location.id)));
}

void Archive::add_attribute(uint32_t attribute, int64_t value) {
  check(OTF2_AttributeList_AddInt64(attributes(), attribute, value));
}

void Archive::add_site(uint32_t site) {
  if (site == 0) return;
  if (sites_[site] == kUndefined) sites_[site] = string(source_.locations[site].label);
  check(OTF2_AttributeList_AddStringRef(attributes(), kSiteAttribute, sites_[site]));
}

void Archive::define_communicators() {
  OTF2_GroupRef group_count = 0;
  const auto define_group = [&](OTF2_GroupType type, OTF2_Paradigm paradigm,
                                const std::vector<uint64_t>& members) {
    check(OTF2_GlobalDefWriter_WriteGroup(definitions_, group_count, string(""), type, paradigm,
                                          OTF2_GROUP_FLAG_NONE, static_cast<uint32_t>(members.size()),
                                          members.data()));
    return group_count++;
  };
  std::vector<uint64_t> first_locations;
  while (first_locations.size() < job_.ranks) first_locations.push_back(first_locations.size());
  for (const OTF2_Paradigm paradigm : paradigms_of(job_)) {
    define_group(OTF2_GROUP_TYPE_COMM_LOCATIONS, paradigm, first_locations);
  }

  std::map<std::pair<OTF2_Paradigm, std::vector<uint64_t>>, OTF2_GroupRef> groups;
  const auto group_of = [&](OTF2_Paradigm paradigm, const std::vector<uint64_t>& members) {
    const auto [group, is_new] = groups.try_emplace({paradigm, members});
    if (is_new) group->second = define_group(OTF2_GROUP_TYPE_COMM_GROUP, paradigm, members);
    return group->second;
  };
  OTF2_CommRef id = 0;
  for (const Job::Communicator& communicator : job_.communicators) {
    const auto [own, remote] = communicator.groups();
    const OTF2_StringRef name = string(communicator.name);
    const OTF2_Paradigm paradigm = paradigm_of(communicator);
    const OTF2_GroupRef first = group_of(paradigm, own);
    check(remote.empty()
              ? OTF2_GlobalDefWriter_WriteComm(definitions_, id, name, first, kUndefined, OTF2_COMM_FLAG_NONE)
              : OTF2_GlobalDefWriter_WriteInterComm(definitions_, id, name, first, group_of(paradigm, remote),
                                                    kUndefined, OTF2_COMM_FLAG_NONE));
    ++id;
  }
  std::vector<uint32_t> owners(windows_.size());
  for (const auto& [communicator, window] : windows_) owners[window] = communicator;
  id = 0;
  for (const uint32_t owner : owners) {
    check(OTF2_GlobalDefWriter_WriteRmaWin(definitions_, id++, string(job_.communicators[owner].name), owner,
                                           OTF2_RMA_WIN_FLAG_NONE));
  }
}

void Archive::finish() {
  if (job_.ranks != 0) define_communicators();
  check(OTF2_Archive_CloseEvtFiles(archive_));
  check(OTF2_Archive_CloseDefFiles(archive_));
  check(OTF2_Archive_Close(archive_));
}

}  // namespace strait::exports::otf2
