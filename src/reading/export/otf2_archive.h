// An OTF2 archive that is being written, with the definitions that its events refer to.
#pragma once

#include <otf2/otf2.h>

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "reading/export/otf2_job.h"

namespace strait::exports::otf2 {

// Throws Error, with the library's own message.
void check(OTF2_ErrorCode code);

struct Location {
  OTF2_LocationRef id;
  OTF2_EvtWriter* events;
  std::string name;
  OTF2_LocationType type;
};

// Definitions are written when they are first asked for.
class Archive {
 public:
  // Its files are `folder/name.otf2`, `folder/name.def` and those in `folder/name/`.
  Archive(const Source& source, const Job& job, const fs::path& folder, const std::string& name,
          const trace::Window& extent);

  OTF2_RegionRef region(const trace::Function& function);
  OTF2_RmaWinRef window(uint32_t communicator);
  OTF2_LocationGroupRef add_gpu(OTF2_LocationGroupRef process, int64_t gpu);

  // The first location of a group has the group's id.
  Location open(OTF2_LocationGroupRef group, uint64_t number, std::string name, OTF2_LocationType type);
  void close(const Location& location);

  // For the next event that is written. An attribute is an index into kExtraNames.
  OTF2_AttributeList* attributes() { return attributes_.get(); }
  void add_attribute(uint32_t attribute, int64_t value);
  void add_site(uint32_t site);

  void finish();

 private:
  OTF2_StringRef string(std::string_view text);
  void define_processes();
  void define_communicators();

  const Source& source_;
  const Job& job_;
  // Only finish closes it, because closing writes, which is unsafe after a failure.
  OTF2_Archive* archive_ = nullptr;
  std::unique_ptr<OTF2_AttributeList, decltype(&OTF2_AttributeList_Delete)> attributes_{
      OTF2_AttributeList_New(), OTF2_AttributeList_Delete};
  OTF2_GlobalDefWriter* definitions_ = nullptr;
  std::unordered_map<std::string, OTF2_StringRef> strings_;
  std::vector<OTF2_StringRef> sites_;
  std::vector<OTF2_RegionRef> regions_;  // by Function::index
  OTF2_RegionRef region_count_ = 0;
  std::map<uint32_t, OTF2_RmaWinRef> windows_;
  std::map<std::string, OTF2_SystemTreeNodeRef> hosts_;
  OTF2_LocationGroupRef group_count_ = 0;
};

}  // namespace strait::exports::otf2
