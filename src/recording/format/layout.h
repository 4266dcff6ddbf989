// This folder is what the recorder and the readers agree on: the layout of a process's log, which is below,
// and the tables of traced functions. To trace one more function, add a row that says what it means
// (meaning.h). docs/recording.md describes the folder around the logs, and says which changes need a new
// version.
//
//   file    FileHeader | chunk | chunk | ...
//   chunk   ChunkHeader | payload
//
//   payload of kind   holds                                                     written by
//   events            PendingCall | record | record | ...                       one thread, without a lock
//   definitions       definition | definition | ...                             any thread, under a lock
//   totals            TotalsCell | TotalsCell | ...                             any thread, with atomic adds
//
// A live file is mapped by the process. Its chunks start on page boundaries and are stored as they are.
// A packed file holds the same chunks back to back, compressed. Chunks name their process and carry a
// sequence number, so a log is the union of its chunks in whatever files they lie, and a hole is detectable.
//
// An events chunk decodes on its own, given the definitions: it restates the calls that are open and defines
// the slots that it uses. A slot is one function at one call site, with the arguments it had last. Loops
// repeat their arguments, so most records are a slot number and a time.
//
//   record         head (low two bits)   then
//   leave          delta << 2 | 0
//   enter again    slot << 2 | 1         delta
//   enter          slot << 2 | 2         changes, delta
//   extended       Extended << 2 | 3     see Extended
//
// "delta" is the ticks since the previous time in the chunk. "changes" is a bit mask of the arguments that
// differ from the slot's, then the signed difference of each. Every number is a varint (varint.h), and
// fixed-size fields are little-endian.
//
// A span is something that has its own times and is recorded afterwards, by any thread: a kernel, a copy, a
// counter's sample. It nests in nothing, and its start counts from the start of the span before it.
//
// A record counts once ChunkHeader::length covers it. That one store is the commit, which is why a killed
// process leaves a valid log.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace strait::format {

static_assert(std::endian::native == std::endian::little, "recordings are little-endian");

// Each version only adds to the one before, so one reader serves all of them.
inline constexpr uint32_t kVersion = 3;
constexpr bool is_readable(uint32_t version) { return version >= 1 && version <= kVersion; }
inline constexpr uint64_t kFileMagic = 0x4352'5449'4152'5453;   // "STRAITRC"
inline constexpr uint64_t kChunkMagic = 0x4b4e'4843'f19d'a7c3;  // four bytes unlikely in a payload, "CHNK"

inline constexpr size_t kMaxFields = 12;
inline constexpr size_t kMaxSlots = 192;
inline constexpr size_t kMaxDepth = 64;
inline constexpr uint32_t kMaxEventTypes = 4096;
// Only a definition can need more than the usual 256 KiB: a communicator of millions of scattered ranks.
inline constexpr uint32_t kMaxChunkBytes = 64U << 20U;

struct FileHeader {
  uint64_t magic;
  uint32_t version;
  uint32_t pid;
  uint64_t process;      // random, and the same in every chunk of the log
  uint64_t chunk_count;  // chunks that the log had when this header was written
  uint64_t checksum;     // of process and chunk_count; 0 in a live file
};

enum class ChunkKind : uint8_t { kEvents = 1, kDefinitions = 2, kTotals = 3 };
enum class Encoding : uint8_t { kPlain = 0, kZstd = 1 };

// Ticks and CLOCK_BOOTTIME read together. Two pairs calibrate the ticks, so nobody sleeps to do that.
struct ClockPair {
  uint64_t ticks;
  uint64_t boot_ns;
};

struct ChunkHeader {
  uint64_t magic;
  uint64_t process;
  uint32_t sequence;
  ChunkKind kind;
  Encoding encoding;
  uint16_t reserved;
  uint32_t thread;       // numbered by the log from 1, because the kernel reuses thread ids
  uint32_t tid;          // the kernel's
  uint32_t length;       // committed bytes of the payload, before compression
  uint32_t stored;       // bytes between this header and the next
  uint64_t first_ticks;  // what the first delta counts from
  uint64_t last_ticks;   // 0 until sealed
  ClockPair clock;
  uint64_t checksum;  // upper half: of the payload as stored; lower: of the header. 0 until sealed
};
static_assert(sizeof(FileHeader) == 40 && sizeof(ChunkHeader) == 80);

// A call that has no enter record: a poll that may yet be folded, or the latest call of a thread that keeps
// totals only.
enum class PendingState : uint16_t { kOpen = 0, kReturned = 1, kFoundNothing = 2 };

struct PendingCall {
  uint16_t event_type;  // 0 when there is none
  PendingState state;
  uint32_t site;
  uint64_t start_ticks;
  std::array<int64_t, kMaxFields> values;
};

enum class Head : uint8_t { kLeave = 0, kEnterAgain = 1, kEnter = 2, kExtended = 3 };

enum class Extended : uint8_t {
  kDefine = 0,         // slot, event type, site: the slot's arguments become 0
  kResume = 1,         // event type, site, start ticks, every argument: a call entered in an earlier chunk
  kFailed = 2,         // error code: the innermost call failed and moved no data
  kUsage = 3,          // CPU ns, growth of peak RSS in bytes: of the innermost call
  kPolls = 4,          // slot, changes, delta, PollRun
  kMeasuredPolls = 5,  // the same, then PollUsage
  kCut = 6,            // the thread keeps totals from here on, and its open calls end there
  kSpan = 7,           // slot, changes, signed start, duration. Since version 2
  kFirstNote = 8,      // plus a slot, then changes: a result of the innermost call
};

// Empty polls from one call site, updated in place until the thread records something else.
struct PollRun {
  uint64_t count;
  uint64_t ticks_inside;
  uint64_t span_ticks;  // from the first poll's start to the last one's end
};

struct PollUsage {
  uint64_t cpu_ns;
  uint64_t peak_rss_bytes;
};

constexpr uint64_t head(Head kind, uint64_t payload) { return payload << 2U | static_cast<uint64_t>(kind); }
constexpr uint64_t head(Extended kind, uint64_t slot = 0) {
  return head(Head::kExtended, static_cast<uint64_t>(kind) + slot);
}

// What is kept of calls once there is no room for their records.
enum class TotalsKind : uint8_t {
  kCalls = 1,        // of one event type at one site
  kNestedCalls = 2,  // the same, made inside another traced call
  kTrafficOut = 3,   // to one rank; count is messages, and the event type only names the layer
  kTrafficIn = 4,    // fetched from one rank
  kLost = 5,         // calls and bytes for which not even a cell was left
};

struct TotalsCell {
  TotalsKind kind;
  uint8_t reserved;
  uint16_t event_type;
  uint32_t subject;  // the site, or the other rank
  uint64_t count;
  uint64_t ticks;
  uint64_t bytes_sent;
  uint64_t bytes_received;
};

// A definition is: kind, a count and that many signed numbers, a count and that many strings (each a length
// and bytes). Readers skip kinds that they do not know and ignore extra numbers and strings. See
// stored_meaning.h for a meaning; reading/trace/old_meanings.h supplies those that a log lacks.
enum class Definition : uint8_t {
  kProcess = 1,    // pid, parent pid, launch slot, ClockKind, start ticks, start boot ns, realtime minus boot
                   // ns, whether usage is measured; host, boot id, command line, kernel, machine
  kEventType = 2,  // id, flags, each field's kind; name, layer, each field's name, category, meaning
  kText = 3,       // id; text
  kModule = 4,     // id, load address, then a FileStamp if it has no build id; path, build id
  kSite = 5,       // id, module, return address within the module
  kThread = 6,     // thread; name
  kCommunicator = 7,  // id, identity, parent id, number of local runs, then (first, stride, count) runs of
                      // world ranks, local before remote; no runs mean the parent's members; name, meaning
  kRank = 8,          // rank, world size, whether inherited through fork; library, its ABI, its standard
  kFinished = 9,      // the process left its job in order
  kClock = 10,        // ticks, boot ns, and 1 if the process is exiting in order
  kGap = 11,          // ticks; cause: a message went unrecorded, so later ones cannot be matched by counting
  // These two take their ids from the sites'. A slot that has one as its site is the event type under that
  // name.
  kName = 12,     // id, event type; name, and a meaning unless it is the event type's
  kCounter = 13,  // id, event type, GPU, divisor; track, symbol, key, unit
  kGpu = 14,      // index; vendor, model, UUID
  kDropped = 15,  // count; who dropped that many records before they reached the log
  kNotice = 16,   // ; a warning about what is not recorded
  // A stack is its innermost frame, and the stack of that frame's caller. An interrupted frame has the
  // address one byte past its instruction.
  kStack = 17,          // id, the caller's id or 0, module, return address within the module
  kSampledThread = 18,  // id, the kernel's id; name, which a later definition may change
  // Since version 3. The frames of a script, such as Python's, are a tree of their own, and its functions and
  // frames each have their own ids, from 1. A frame's id is larger than its caller's.
  kScriptFunction = 19,  // id; file, name
  kScriptFrame = 20,     // id, the caller's id or 0, function, line, 1 if native code called it
  kInterpreter =
      21,  // module, start and end within it of a part of the native function that evaluates frames
  // Takes its id from the stacks'. Readers put the script's frames in the place of the interpreter's.
  kMixedStack = 22,  // id, native stack or 0, innermost script frame
  // Takes its id from the sites'. The stack's innermost frame is where the traced call returns to.
  kContext = 23,  // id, stack, the id of a name that the call has or 0
  // These two say which rank a process is, if no library of its job does. See workers.h.
  kAncestors = 30,  // the ids of the parent, of its parent, and so on up to the launcher
  kRankClaim = 31,  // rank, size, RankSource, job, worker
};

enum class ClockKind : uint8_t { kSystem = 0, kTsc = 1 };

}  // namespace strait::format
