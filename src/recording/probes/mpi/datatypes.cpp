#include "recording/probes/mpi/datatypes.h"

#include <array>

#include "recording/probes/mpi/world.h"
#include "recording/record/definitions.h"

namespace strait::mpi {

record::WordMap known_datatypes;

Datatype learn_datatype(Handle handle) {
  // Asking about a null type would raise an error that the program's own call might not.
  if (handle == 0 || handle == abi.type_null || !ensure_world()) return {};
  Datatype type;
  if (!ask(Query::kType_size_x, handle, &type.size)) {
    int size = 0;
    if (!ask(Query::kType_size, handle, &size)) return {};
    type.size = size;
  }
  std::array<char, 1024> name{};
  int length = 0;
  ask(Query::kType_get_name, handle, name.data(), &length);
  type.name = record::text_id(name[0] != '\0' ? name.data() : "derived");
  if (type.size >> (63 - kDatatypeNameBits) == 0 && type.name >> kDatatypeNameBits == 0) {
    known_datatypes.set(handle, static_cast<uint64_t>(type.size << kDatatypeNameBits | type.name));
  }
  return type;
}

}  // namespace strait::mpi
