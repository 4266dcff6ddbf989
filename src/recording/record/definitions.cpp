#include "recording/record/definitions.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "recording/format/checksum.h"
#include "recording/format/sampling.h"
#include "recording/format/secrets.h"
#include "recording/format/stored_meaning.h"
#include "recording/format/varint.h"
#include "recording/record/clock.h"
#include "recording/record/configuration.h"
#include "recording/record/contexts.h"
#include "recording/record/detours.h"
#include "recording/record/loaded_code.h"
#include "recording/record/log_file.h"
#include "recording/record/module_definition.h"
#include "recording/record/stacks.h"
#include "recording/record/totals.h"
#include "recording/record/word_map.h"
#include "recording/record/worker.h"

namespace strait::record {
namespace {

using format::Definition;

constexpr size_t kChunkBytes = size_t{12} << 10U;
// Totals need names too, and GPU work is named only when it is collected. This much of the reserve is theirs.
constexpr int64_t kSpareNameBytes = 4096;
constexpr int64_t kNameOverheadBytes = 56;  // of its definition and its total

enum class State : uint8_t { kUnopened, kOpen, kOff };

struct Writer {
  Mutex opening;
  Mutex appending;
  Mutex naming;
  format::ChunkHeader* chunk = nullptr;
  uint32_t last_id = 0;
} writer;

std::atomic<State> state = State::kUnopened;
std::atomic<bool> details = true;
std::atomic<int64_t> spare_name_bytes = kSpareNameBytes;
std::atomic<int64_t> last_communicator_id = 0;
WordMap event_types;
WordMap texts_by_hash;
// A library that is opened again and again is defined once, with its sites.
WordMap modules_by_hash;
WordMap sites_by_hash;  // of the module's id and the offset
// These three hold only until another library is loaded at the address.
WordMap modules_by_start;
WordMap defined_modules;  // by module_start: the id, above the page at which it is loaded
WordMap sites;
WordMap names_by_hash;
WordMap contexts;  // by stack and name

bool append(Definition kind, std::span<const int64_t> numbers, std::span<const std::string_view> texts,
            bool essential = true) {
  size_t most_bytes = (3 + numbers.size() + texts.size()) * format::kMaxVarintBytes;
  for (const std::string_view text : texts) most_bytes += text.size();

  const Locked lock(writer.appending);
  if (writer.chunk == nullptr || writer.chunk->length + most_bytes > writer.chunk->stored) {
    format::ChunkHeader* next = allocate_chunk({.kind = format::ChunkKind::kDefinitions,
                                                .bytes = std::max(kChunkBytes, most_bytes + sizeof *next),
                                                .essential = essential});
    if (next == nullptr) return false;
    if (writer.chunk != nullptr) seal_chunk(writer.chunk);
    writer.chunk = next;
  }
  uint8_t* const payload = payload_of(writer.chunk);
  uint8_t* out = format::put_varint(payload + writer.chunk->length, static_cast<uint64_t>(kind));
  out = format::put_varint(out, numbers.size());
  for (const int64_t number : numbers) out = format::put_varint(out, format::zigzag(number));
  out = format::put_varint(out, texts.size());
  for (const std::string_view text : texts) {
    out = std::copy(text.begin(), text.end(), format::put_varint(out, text.size()));
  }
  std::atomic_ref(writer.chunk->length)
      .store(static_cast<uint32_t>(out - payload), std::memory_order_release);
  return true;
}

void describe_process() {
  utsname system{};
  uname(&system);
  std::array<char, 64> boot_id{};
  read_small_file("/proc/sys/kernel/random/boot_id", boot_id);
  std::array<char, 1024> unmasked{};
  const size_t unmasked_length = read_small_file("/proc/self/cmdline", unmasked);
  std::array<char, 1024> command{};
  const size_t command_length =
      std::min(format::mask_command({unmasked.data(), unmasked_length}, command), command.size());

  format::ClockPair start = configuration().loaded_at;
  if (clock_kind == format::ClockKind::kSystem) start.ticks = start.boot_ns;
  const std::array<int64_t, 8> numbers{getpid(),
                                       getppid(),
                                       configuration().slot,
                                       static_cast<int64_t>(clock_kind),
                                       static_cast<int64_t>(start.ticks),
                                       static_cast<int64_t>(start.boot_ns),
                                       read_clock_ns(CLOCK_REALTIME) - read_clock_ns(CLOCK_BOOTTIME),
                                       configuration().measure_usage ? 1 : 0};
  const std::array<std::string_view, 5> texts{system.nodename, boot_id.data(),
                                              std::string_view(command.data(), command_length),
                                              system.release, system.machine};
  append(Definition::kProcess, numbers, texts);
}

void describe_window() {
  if (configuration().window_start_ns == 0 && configuration().window_end_ns == 0) return;
  const std::array<std::string_view, 1> text{
      "calls before TRACE_DELAY or after TRACE_DURATION are left out, and their time counts as the "
      "program's"};
  append(Definition::kNotice, {}, text);
}

void forget_parent() {
  writer = {};
  state = State::kUnopened;
  details = true;
  spare_name_bytes = kSpareNameBytes;
  for (WordMap* map : {&event_types, &texts_by_hash, &modules_by_hash, &sites_by_hash, &modules_by_start,
                       &defined_modules, &sites, &names_by_hash, &contexts}) {
    map->abandon();
  }
  abandon_contexts();
  abandon_stacks();
  abandon_totals();
  abandon_log_file();
}

// A log may open before this library's constructors have run, and the handlers of the program's own libraries
// must come after this one.
[[gnu::constructor]] void watch_forks() {
  static pthread_once_t watching = PTHREAD_ONCE_INIT;
  pthread_once(&watching, [] { pthread_atfork(nullptr, nullptr, forget_parent); });
}

// Nothing depends on this but the end of the calls that are still open, such as a main that calls exit.
[[gnu::destructor]] void note_exit() {
  if (state != State::kOpen || Locked::any_by_this_thread()) return;
  const format::ClockPair pair = read_clock_pair();
  const std::array<int64_t, 3> numbers{static_cast<int64_t>(pair.ticks), static_cast<int64_t>(pair.boot_ns),
                                       1};
  append(Definition::kClock, numbers, {});
}

// Returns the id that `map` has for `key`, or gives it a new one and calls write(id) before anyone can use
// it.
template <class Write>
uint32_t intern(WordMap& map, uint64_t key, Write write) {
  if (const uint64_t id = map.get(key)) return static_cast<uint32_t>(id);
  const Locked lock(writer.naming);
  if (const uint64_t id = map.get(key)) return static_cast<uint32_t>(id);
  const uint32_t id = ++writer.last_id;
  write(id);
  map.set(key, id);
  return id;
}

template <class Write>
uintptr_t intern_name(const format::EventType& event_type, std::string_view name, Write write) {
  const uint64_t key = (format::hash_bytes(name.data(), name.size()) + mix_bits(event_type.id)) | 1U;
  if (const uint64_t id = names_by_hash.get(key)) return kDefinedSite | id;
  // Once there is no room for its name, an event counts under its event type's.
  const int64_t bytes = static_cast<int64_t>(name.size()) + kNameOverheadBytes;
  if (!keeps_details() && spare_name_bytes.fetch_sub(bytes) < bytes) return kNoSite;
  define_event_type(event_type);
  return kDefinedSite | intern(names_by_hash, key, write);
}

// A relative path may mean another file by the time of a later site, so the first answer is kept.
uint32_t module_id(const Module& module) {
  if (const uint64_t id = modules_by_start.get(module.start)) return static_cast<uint32_t>(id);
  const std::string_view path = module.path.data();
  const format::FileStamp stamp = stamp_module(module, module.start);
  const uint64_t hash =
      format::hash_of({format::hash_bytes(path.data(), path.size()),
                       format::hash_bytes(module.build_id.data(), module.build_id.size()),
                       static_cast<uint64_t>(stamp.size_bytes), static_cast<uint64_t>(stamp.modified_ns)});
  const uint32_t id =
      intern(modules_by_hash, hash | 1U, [&](uint32_t fresh) { define_module(fresh, module, stamp); });
  modules_by_start.set(module.start, id);
  return id;
}

}  // namespace

Detours detours{};

bool has_process_log() { return state == State::kOpen; }

bool open_process_log() {
  if (state == State::kUnopened) {
    watch_forks();
    const Locked lock(writer.opening);
    if (state != State::kUnopened) return state == State::kOpen;
    bool opened = configuration().log_folder[0] != '\0';
    if (opened) choose_clock(configuration().clock.data());
    opened = opened && create_log_file();
    if (opened) describe_process();
    opened = opened && writer.chunk != nullptr && reserve_totals();
    if (opened) describe_window();
    if (opened) describe_worker([](auto kind, auto numbers) { append(kind, numbers, {}); });
    state = opened ? State::kOpen : State::kOff;
  }
  return state == State::kOpen;
}

void define(Definition kind, std::span<const int64_t> numbers, std::span<const std::string_view> texts) {
  if (open_process_log()) append(kind, numbers, texts);
}

bool keeps_details() { return details; }
// Threads forget their contexts, which would each need a total.
void stop_details() {
  if (details.exchange(false)) ++code_generation;
}

bool define_detail(Definition kind, std::span<const int64_t> numbers) {
  return open_process_log() && append(kind, numbers, {}, false);
}

void define_event_type(const format::EventType& event_type) {
  intern(event_types, event_type.id, [&](uint32_t /*id*/) {
    std::array<int64_t, 2 + format::kMaxFields> numbers{event_type.id, event_type.flags};
    std::array<std::string_view, 4 + format::kMaxFields> texts{event_type.name.data(), event_type.layer};
    size_t count = 2;
    for (const format::Field& field : event_type.fields) {
      numbers[count] = static_cast<int64_t>(field.kind);
      texts[count++] = field.name;
    }
    const format::StoredMeaning meaning(event_type.meaning, event_type.fields);
    texts[count] = event_type.category;
    texts[count + 1] = meaning.text();
    define(Definition::kEventType, std::span(numbers).first(count), std::span(texts).first(count + 2));
  });
}

uint32_t text_id(std::string_view text) {
  return intern(texts_by_hash, format::hash_bytes(text.data(), text.size()) | 1U, [&](uint32_t id) {
    if (keeps_details()) define(Definition::kText, {id}, {text});
  });
}

int64_t new_communicator_id() { return ++last_communicator_id; }

void define_communicator(std::span<const int64_t> numbers, std::string_view name,
                         const format::Meaning& meaning) {
  if (!keeps_details()) return;
  const format::StoredMeaning stored(meaning);
  define(Definition::kCommunicator, numbers, std::array{name, stored.text()});
}

uintptr_t name_site(const format::EventType& event_type, std::string_view name, Classify* classify) {
  return intern_name(event_type, name, [&](uint32_t id) {
    if (classify == nullptr) return define(Definition::kName, {id, event_type.id}, {name});
    const format::StoredMeaning meaning(classify(event_type.meaning, name));
    define(Definition::kName, {id, event_type.id}, {name, meaning.text()});
  });
}

uintptr_t context_site(uint32_t stack, uintptr_t plain_site) {
  const uint32_t name = is_return_address(plain_site) ? 0 : site_id(plain_site);
  const uint64_t key = uint64_t{stack} << 32U | name;
  if (const uint64_t id = contexts.get(key)) return kDefinedSite | id;
  const Locked lock(writer.naming);
  if (const uint64_t id = contexts.get(key)) return kDefinedSite | id;
  const std::array<int64_t, 3> numbers{writer.last_id + 1, stack, name};
  if (!define_detail(Definition::kContext, numbers)) return plain_site;
  contexts.set(key, ++writer.last_id);
  return kDefinedSite | writer.last_id;
}

uintptr_t counter_site(const format::EventType& event_type, const CounterName& name) {
  return intern_name(event_type, name.track, [&](uint32_t id) {
    define(Definition::kCounter, {id, event_type.id, name.gpu, name.divisor},
           {name.track, name.symbol, name.key, name.unit});
  });
}

uint32_t site_id(uintptr_t return_address) {
  if (!is_return_address(return_address)) return static_cast<uint32_t>(return_address);
  return_address = original_return_address(return_address);
  if (const uint64_t id = sites.get(return_address)) return static_cast<uint32_t>(id);
  // The search takes the loader's lock, so it must not run under ours.
  const Module module = find_module(return_address);
  const uint32_t in_module = module_id(module);
  const uintptr_t offset = return_address - module.base;
  const uint32_t id = intern(sites_by_hash, format::hash_of({in_module, offset}), [&](uint32_t fresh) {
    define(Definition::kSite, {fresh, in_module, static_cast<int64_t>(offset)});
  });
  sites.set(return_address, id);
  return id;
}

DefinedModule module_at(uintptr_t address) {
  constexpr unsigned kPageBits = 12;
  constexpr unsigned kPageNumberBits = 36;
  const uintptr_t start = module_start(address);
  const uint64_t key = start != 0 ? start : address;
  uint64_t known = defined_modules.get(key);
  if (known == 0) {
    list_loaded_code();
    Module module = find_module(address);
    if (address == kUnsampledAddress - 1) {
      module.start = address;
      std::snprintf(module.path.data(), module.path.size(), "%s", format::sampling::kNotSampled);
    }
    known = uint64_t{module_id(module)} << kPageNumberBits | module.base >> kPageBits;
    // An address between a library's segments says nothing about the library.
    if (start == 0 || module.path[0] != '\0') defined_modules.set(key, known);
  }
  return {static_cast<uint32_t>(known >> kPageNumberBits), known % (uint64_t{1} << kPageNumberBits)
                                                               << kPageBits};
}

void forget_sites(interpose::Segment code) {
  const auto is_in_code = [&](uint64_t address) { return code.holds(address); };
  modules_by_start.clear_where(is_in_code);
  defined_modules.clear_where(is_in_code);
  sites.clear_where(is_in_code);
  ++code_generation;
}

void forget_unloaded_code() {
  const auto is_gone = [](uint64_t address) { return module_start(address) == 0; };
  list_loaded_code();
  modules_by_start.clear_where(is_gone);
  defined_modules.clear_where(is_gone);
  ++code_generation;
}

void define_clock() {
  const format::ClockPair pair = read_clock_pair();
  define(Definition::kClock, {static_cast<int64_t>(pair.ticks), static_cast<int64_t>(pair.boot_ns)});
}

}  // namespace strait::record
