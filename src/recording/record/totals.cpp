#include "recording/record/totals.h"

#include <atomic>

#include "recording/record/log_file.h"
#include "recording/record/word_map.h"

namespace strait::record {
namespace {

using format::TotalsCell;
using format::TotalsKind;

constexpr size_t kChunkBytes = size_t{12} << 10U;

struct Totals {
  Mutex mutex;
  format::ChunkHeader* chunk = nullptr;  // earlier chunks stay mapped: their cells keep counting
  TotalsCell* lost = nullptr;
  bool exhausted = false;
} totals;

WordMap cells;

TotalsCell* append_cell(TotalsKind kind, uint16_t event_type, uint32_t subject) {
  if (totals.chunk == nullptr || totals.chunk->length + sizeof(TotalsCell) > totals.chunk->stored) {
    if (totals.exhausted) return nullptr;
    auto* next =
        allocate_chunk({.kind = format::ChunkKind::kTotals, .bytes = kChunkBytes, .essential = true});
    totals.exhausted = next == nullptr;
    if (next == nullptr) return nullptr;
    totals.chunk = next;
  }
  auto* cell = reinterpret_cast<TotalsCell*>(payload_of(totals.chunk) + totals.chunk->length);
  *cell = {kind, 0, event_type, subject, 0, 0, 0, 0};
  std::atomic_ref(totals.chunk->length).fetch_add(sizeof *cell, std::memory_order_release);
  return cell;
}

TotalsCell& cell_for(TotalsKind kind, uint16_t event_type, uint32_t subject) {
  const uint64_t key = uint64_t{static_cast<uint8_t>(kind)} << 48U | uint64_t{event_type} << 32U | subject;
  if (const uint64_t known = cells.get(key)) return *reinterpret_cast<TotalsCell*>(known);
  const Locked lock(totals.mutex);
  auto* cell = reinterpret_cast<TotalsCell*>(cells.get(key));
  if (cell == nullptr) cell = append_cell(kind, event_type, subject);
  if (cell == nullptr) return *totals.lost;
  cells.set(key, reinterpret_cast<uint64_t>(cell));
  return *cell;
}

void add(uint64_t& counter, uint64_t amount) {
  if (amount != 0) std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
}

void total_traffic(TotalsKind kind, const format::EventType& call, int64_t rank, uint64_t bytes) {
  if (rank < 0) return;
  TotalsCell& cell = cell_for(kind, call.id, static_cast<uint32_t>(rank));
  if (&cell != totals.lost) add(cell.count, 1);
  add(cell.bytes_sent, bytes);
}

}  // namespace

bool reserve_totals() {
  const Locked lock(totals.mutex);
  totals.lost = append_cell(TotalsKind::kLost, 0, 0);
  return totals.lost != nullptr;
}

void total_call(const format::EventType& event_type, uint32_t site, bool nested, uint64_t ticks) {
  TotalsCell& cell = cell_for(nested ? TotalsKind::kNestedCalls : TotalsKind::kCalls, event_type.id, site);
  add(cell.count, 1);
  add(cell.ticks, ticks);
}

void total_volume(const format::EventType& event, const int64_t* values, const format::EventType& call) {
  format::FieldPositions positions;
  for (size_t i = 0; i < event.fields.size(); ++i) positions.add(event.fields[i].kind, i);
  const format::Volume volume = format::volume_of(positions, values);
  if (volume.sent != 0 || volume.received != 0) {
    const auto credited = static_cast<uint16_t>(positions.get(format::FieldKind::kOrigin, values, call.id));
    TotalsCell& cell = cell_for(TotalsKind::kCalls, credited, 0);
    add(cell.bytes_sent, volume.sent);
    add(cell.bytes_received, volume.received);
  }
  total_traffic(TotalsKind::kTrafficOut, call, volume.to, volume.sent);
  total_traffic(TotalsKind::kTrafficIn, call, volume.from, volume.received);
}

void abandon_totals() {
  totals = {};
  cells.abandon();
}

}  // namespace strait::record
