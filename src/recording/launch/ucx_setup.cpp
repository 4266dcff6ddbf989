#include <dlfcn.h>

#include "recording/launch/layers.h"

namespace strait::launch {
namespace {

constexpr const char* kVersion = "ucp_get_version_string";

Release release_of(void* handle) { return {reinterpret_cast<const char* (*)()>(dlsym(handle, kVersion))()}; }

}  // namespace

Layer ucx_layer() {
  return {.probe = "libstrait-ucx.so",
          .tracing_switches = {settings::Key::kUseUcx},
          .libraries = {{"ucx", "UCX", "libucp.so.0", kVersion, release_of,
                         "Load your site's UCX module, or install UCX (Debian: libucx0)."}},
          .features = {{"ucx", "tracing UCX", "probes ucx"}}};
}

}  // namespace strait::launch
