// NVTX is compiled into the program, and passes its calls to the library that NVTX_INJECTION64_PATH names.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <span>

#include "recording/format/checksum.h"
#include "recording/probes/markers/domains.h"
#include "recording/probes/markers/nvtx_abi.h"
#include "recording/probes/markers/ranges.h"
#include "recording/record/definitions.h"
#include "recording/record/word_map.h"

namespace strait::markers {
namespace {

constexpr gpu::Vendor kVendor = gpu::Vendor::kNvidia;

std::atomic<uint64_t> last_range = 0;
// The handle of a domain or a registered string is a copy of its text, made once and never freed.
record::WordMap handles;
record::Mutex registering;

// Longer names are cut.
using NameBuffer = std::array<char, 1024>;

std::string_view text_of(const char* text, NameBuffer& /*buffer*/) { return text != nullptr ? text : ""; }

std::string_view text_of(const wchar_t* text, NameBuffer& buffer) {
  size_t size = 0;
  for (; text != nullptr && *text != 0 && size + 4 <= buffer.size(); ++text) {
    const auto code = static_cast<uint32_t>(*text) & 0x1f'ffffU;
    const unsigned extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x1'0000 ? 2 : 3;
    buffer[size++] = static_cast<char>(extra == 0 ? code : 0xff80U >> extra | code >> (6 * extra));
    for (unsigned i = extra; i-- > 0;) buffer[size++] = static_cast<char>(0x80U | (code >> (6 * i) & 0x3fU));
  }
  return {buffer.data(), size};
}

std::string_view text_of(const nvtx::Attributes* attributes, NameBuffer& buffer) {
  if (attributes == nullptr || attributes->size < sizeof *attributes) return "";
  switch (attributes->message_type) {
    case nvtx::MessageType::kAscii:
    case nvtx::MessageType::kRegistered:
      return text_of(static_cast<const char*>(attributes->message), buffer);
    case nvtx::MessageType::kWide: return text_of(static_cast<const wchar_t*>(attributes->message), buffer);
  }
  return "";
}

template <class Char>
const char* handle_for(const Char* name) {
  NameBuffer buffer;
  const std::string_view text = text_of(name, buffer);
  const uint64_t key = format::hash_bytes(text.data(), text.size()) | 1U;
  const record::Locked lock(registering);
  if (const uint64_t known = handles.get(key)) return reinterpret_cast<const char*>(known);
  auto* copy = static_cast<char*>(record::allocate_forever(text.size() + 1));
  if (copy != nullptr) std::copy(text.begin(), text.end(), copy);
  handles.set(key, reinterpret_cast<uint64_t>(copy));
  return copy;
}

template <class Char>
const char* register_string(const char* /*domain*/, const Char* text) {
  return handle_for(text);
}

// These libraries wrap each of their functions in a range of the same name, which would show it twice.
bool is_ignored(const char* domain) {
  return domain != nullptr && (std::strcmp(domain, "NCCL") == 0 || std::strcmp(domain, "NVSHMEM") == 0 ||
                               std::strncmp(domain, "cuFile", 6) == 0);
}

template <class Name>
void mark_in(const char* domain, const Name* name) {
  NameBuffer buffer;
  if (!is_ignored(domain)) mark(kVendor, text_of(name, buffer));
}

template <class Name>
uint64_t start_in(const char* domain, const Name* name) {
  NameBuffer buffer;
  const uint64_t id = ++last_range;
  if (!is_ignored(domain)) start_range(kVendor, id, text_of(name, buffer));
  return id;
}

void end_in(const char* /*domain*/, uint64_t id) { end_range(kVendor, id); }

template <class Name>
int push_in(const char* domain, const Name* name) {
  NameBuffer buffer;
  if (domain == nullptr) return push_range(kVendor, text_of(name, buffer));
  return is_ignored(domain) ? 0 : push_in_domain(domain, text_of(name, buffer));
}

int pop_in(const char* domain) {
  if (domain == nullptr) return pop_range();
  return is_ignored(domain) ? 0 : pop_in_domain(domain);
}

template <auto kFunction, class... Arguments>
auto in_default_domain(Arguments... arguments) {
  return kFunction(nullptr, arguments...);
}

class FunctionTable {
 public:
  FunctionTable(const nvtx::Callbacks& callbacks, uint32_t module) {
    if (callbacks.get_functions(module, &table_, &size_) == 0) size_ = 0;
  }

  template <class Function>
  void set(unsigned index, Function* function) const {
    if (index < size_ && table_[index] != nullptr) *table_[index] = reinterpret_cast<void*>(function);
  }

  template <class Name>
  void set_forms(unsigned mark_index, unsigned start_index, unsigned push_index) const {
    set(mark_index, in_default_domain<mark_in<Name>, const Name*>);
    set(start_index, in_default_domain<start_in<Name>, const Name*>);
    set(push_index, in_default_domain<push_in<Name>, const Name*>);
  }

 private:
  void*** table_ = nullptr;
  unsigned size_ = 0;
};

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    registering = {};
    handles.abandon();
  });
}

}  // namespace

// Each library that has NVTX compiled in calls this once.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(const void* (*get_table)(uint32_t)) {
  using namespace nvtx;
  const auto* callbacks = static_cast<const Callbacks*>(get_table(kCallbacksTable));
  if (!gpu::options().domains.has("marker_api") || callbacks == nullptr) return 0;
  const FunctionTable core(*callbacks, kCoreModule);
  core.set_forms<Attributes>(kMarkEx, kStartEx, kPushEx);
  core.set_forms<char>(kMarkA, kStartA, kPushA);
  core.set_forms<wchar_t>(kMarkW, kStartW, kPushW);
  core.set(kEnd, in_default_domain<end_in, uint64_t>);
  core.set(kPop, in_default_domain<pop_in>);
  const FunctionTable domains(*callbacks, kDomainModule);
  domains.set(kDomainMark, mark_in<Attributes>);
  domains.set(kDomainStart, start_in<Attributes>);
  domains.set(kDomainEnd, end_in);
  domains.set(kDomainPush, push_in<Attributes>);
  domains.set(kDomainPop, pop_in);
  domains.set(kRegisterA, register_string<char>);
  domains.set(kRegisterW, register_string<wchar_t>);
  domains.set(kCreateA, handle_for<char>);
  domains.set(kCreateW, handle_for<wchar_t>);
  return 1;
}

}  // namespace strait::markers
