#pragma once

#include <vector>

#include "reading/trace/window.h"

namespace strait::trace {

// Cuts calls and spans down to a window. The figures of adjoining windows add up: a call's time is shared
// between them, and its count and its bytes belong to the one in which it starts.
class Clipper {
 public:
  explicit Clipper(const Window& window) : window_(window) {}

  // Null if nothing is left. The result is valid as long as `call` is, and until the next is asked for.
  const Call* clip(const Call& call);

 private:
  Window window_;
  std::vector<Call> copies_;  // of a call and its ancestors
};

}  // namespace strait::trace
