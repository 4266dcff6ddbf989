#include "recording/python/code.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <climits>
#include <span>
#include <string_view>
#include <utility>

#include "recording/python/frame_tree.h"
#include "recording/python/interpreter.h"
#include "recording/python/line_table.h"
#include "recording/record/word_map.h"

namespace strait::python {
namespace {

using Deallocate = void(uintptr_t object);

constexpr unsigned kPlaceBits = 14;
constexpr uint64_t kInTracedCall = 1;

struct KnownPlace {
  uint64_t key;  // the code object's serial number, then the offset
  Place place;
};

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
[[gnu::tls_model("initial-exec")]] constinit thread_local std::atomic<bool> is_locking = false;
Deallocate* pythons_deallocate = nullptr;
record::WordMap live_codes;  // by address: a serial number, above kInTracedCall
uint64_t last_serial = 0;
std::array<KnownPlace, size_t{1} << kPlaceBits> places;
// Not on the stack, of which a signal handler may have little.
std::array<char, PATH_MAX> file_text;
std::array<char, 512> name_text;

void deallocate(uintptr_t code) {
  {
    const CodeLock lock;
    if (const uint64_t known = live_codes.get(code)) {
      live_codes.set(code, 0);
      if ((known & kInTracedCall) != 0) ++code_generation;
    }
  }
  pythons_deallocate(code);
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    mutex = PTHREAD_MUTEX_INITIALIZER;
    forget_code_objects();
    forget_frame_tree();
  });
}

// A freed object keeps its type, but has 0 or the allocator's pointer in place of its count of references.
bool is_live_code(Memory& memory, uintptr_t code) {
  constexpr uint64_t kBelowFlags = (uint64_t{1} << 48U) - 1;
  const auto [references, type] = memory.read<std::array<uint64_t, 2>>(code);
  return type == interpreter.code_type && (references & kBelowFlags) - 1 < UINT32_MAX;
}

char* put_utf8(char* out, uint32_t character) {
  // Python keeps a byte of a path that it could not decode as one of these.
  const bool is_raw_byte = character >= 0xdc80 && character <= 0xdcff;
  if (character < 0x80 || is_raw_byte) {
    *out++ = static_cast<char>(character);
    return out;
  }
  const unsigned more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>(0xff80U >> more | character >> 6 * more);
  for (unsigned left = more; left-- > 0;) *out++ = static_cast<char>(0x80U | (character >> 6 * left & 0x3fU));
  return out;
}

// Cut to fit. A string has 1, 2 or 4 bytes for each character, behind its header unless a class derives from
// it.
std::optional<std::string_view> read_string(Memory& memory, uintptr_t string, std::span<char> into) {
  constexpr uint32_t kCompact = 1U << 5U;
  constexpr uint32_t kAscii = 1U << 6U;
  const auto state = memory.read<uint32_t>(string + kStringState);
  const size_t width = state >> 2U & 7U;
  if (width != 1 && width != 2 && width != 4) return std::nullopt;
  const auto& offsets = interpreter.layout->characters;
  const uintptr_t characters = (state & kCompact) == 0 ? memory.read(string + offsets.other)
                               : (state & kAscii) != 0 ? string + offsets.ascii
                                                       : string + offsets.other;
  const size_t length = std::min(memory.read<size_t>(string + kObjectLength), into.size());
  if (!memory.is_readable(characters, length * width)) return std::nullopt;
  char* out = into.data();
  for (size_t i = 0; i < length && out + 4 <= into.data() + into.size(); ++i) {
    uint32_t character = 0;
    std::memcpy(&character, reinterpret_cast<const void*>(characters + i * width), width);
    out = put_utf8(out, character);
  }
  return std::string_view(into.data(), out);
}

std::optional<Place> read_place(uintptr_t code, int64_t offset_bytes) {
  const Layout& layout = *interpreter.layout;
  // The object is alive, and stays so under the lock.
  Memory memory;
  bool has_started = offset_bytes >= 0;
  if (layout.minor >= 11) {
    if (offset_bytes >= memory.read<int64_t>(code + kObjectLength) * kInstructionBytes) return std::nullopt;
    has_started =
        offset_bytes >= memory.read<int32_t>(code + layout.code.first_traceable) * kInstructionBytes;
  }
  const uintptr_t table = memory.read(code + layout.code.line_table);
  const auto table_bytes = memory.read<uint32_t>(table + kObjectLength);
  const auto file = read_string(memory, memory.read(code + layout.code.file), file_text);
  const auto name = read_string(memory, memory.read(code + layout.code.name), name_text);
  if (!file || !name || !memory.is_readable(table + kBytesData, table_bytes)) return std::nullopt;
  const uint32_t function = intern_function(*file, *name);
  if (function == 0) return std::nullopt;
  const uint32_t line =
      line_at({reinterpret_cast<const uint8_t*>(table + kBytesData), table_bytes}, layout.minor,
              memory.read<int32_t>(code + layout.code.first_line), offset_bytes);
  return Place{function, line & INT32_MAX, has_started};
}

}  // namespace

constinit std::atomic<uint64_t> code_generation = 0;

CodeLock::CodeLock() {
  if (is_locking.exchange(true)) return;
  is_held_ = pthread_mutex_lock(&mutex) == 0;
}

CodeLock::CodeLock(long patience_ns) {
  constexpr long kSecondNs = 1'000'000'000;
  if (is_locking.exchange(true)) return;
  const int64_t limit_ns = record::read_clock_ns(CLOCK_REALTIME) + patience_ns;
  const timespec limit{limit_ns / kSecondNs, limit_ns % kSecondNs};
  is_locking = is_held_ = pthread_mutex_timedlock(&mutex, &limit) == 0;
}

CodeLock::~CodeLock() {
  if (!is_held_) return;
  pthread_mutex_unlock(&mutex);
  is_locking = false;
}

void watch_code_objects() {
  auto& slot = *reinterpret_cast<Deallocate**>(interpreter.code_type + kTypeDeallocate);
  if (slot != deallocate) pythons_deallocate = std::exchange(slot, deallocate);
}

// Serial numbers are never used again, so the places may stay.
void forget_code_objects() {
  live_codes.abandon();
  ++code_generation;
}

std::optional<Place> find_place(Memory& memory, uintptr_t code, int64_t offset_bytes, bool is_traced_call) {
  // A frame that has not begun is one instruction before its first.
  if (offset_bytes < -kInstructionBytes || offset_bytes > INT32_MAX) return std::nullopt;
  const uint64_t known = live_codes.get(code);
  if (known == 0 && !is_live_code(memory, code)) return std::nullopt;
  const uint64_t entry = (known != 0 ? known : ++last_serial << 1U) | (is_traced_call ? kInTracedCall : 0);
  if (entry != known) live_codes.set(code, entry);
  if (live_codes.get(code) != entry) return std::nullopt;

  const uint64_t key = entry >> 1U << 32U | static_cast<uint32_t>(offset_bytes);
  KnownPlace& slot = places[record::mix_bits(key) >> (64 - kPlaceBits)];
  if (slot.key == key) return slot.place;
  const std::optional<Place> place = read_place(code, offset_bytes);
  if (place) slot = {key, *place};
  return place;
}

}  // namespace strait::python
