// The registered files. All that needs a system call is found out once, at registration.
#pragma once

#include <cstdint>

#include "recording/probes/storage/abi.h"
#include "recording/probes/storage/rules.h"
#include "recording/record/traced_call.h"

namespace strait::storage {

struct File {
  uint32_t path = 0;                 // a text's id
  const FileRules* rules = nullptr;  // null when the handle is unknown, or has no descriptor
};

// Describes the file in a note of the call.
void add_file(Library library, const void* handle, const abi::Descriptor& descriptor,
              record::TracedCall& call);
void remove_file(const void* handle);
File find_file(const void* handle);

// The id of the text that explains the reasons. It is written once for all the files with these rules.
uint32_t explanation_of(const File& file, uint32_t reasons);

}  // namespace strait::storage
