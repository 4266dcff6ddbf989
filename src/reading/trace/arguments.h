// An event's fields as a person reads them: names for ids, and words for the special ranks and tags.
#pragma once

#include "reading/trace/call.h"

namespace strait::trace {

struct Argument {
  StringId name;
  StringId text;  // kEmptyWord when the value is a number
  int64_t number;
  bool is_address = false;
  bool is_detail = false;  // a sentence about the call leaves it out
};

inline bool is_detail(const Field& field) {
  using enum format::FieldKind;
  using enum format::FieldRole;
  return field.kind == kAddress || field.kind == kRequest || field.kind == kCorrelation ||
         field.kind == kBatch || field.role == kDatatype || field.role == kSubjectRequest ||
         field.role == kFallbackReasons || field.role == kCertainReasons;
}

template <class Visit>
void for_each_argument(const Process& process, const Event& event, Visit visit) {
  using enum format::FieldKind;
  const int64_t* next = event.values.data();
  for (const Field& field : event.function->fields) {
    const int64_t value = *next++;
    StringId text = kEmptyWord;
    switch (field.kind) {
      case kOrigin: continue;
      case kText:
      case kCommunicator:
        text = field.kind == kText ? process.text(value) : process.communicator(value).label;
        if (text == kEmptyWord) continue;
        break;
      case kPeer:
      case kDestination:
      case kSource:
      case kWantedSource:
      case kTarget:
        if (value < 0) {
          text = value == format::kNoPeer ? kNoneWord : value == format::kAnyPeer ? kAnyWord : kUnknownWord;
        }
        break;
      case kTag:
      case kReceiveTag:
      case kWantedTag:
        if (value == format::kAnyTag) text = kAnyWord;
        break;
      case kCorrelation:
      case kBatch:
      case kLaunchThread:
        if (value == 0) continue;
        break;
      case kGpu:
      case kFromGpu:
      case kToGpu:
        if (value < 0) text = field.kind == kGpu ? kUnknownWord : kHostWord;
        break;
      case kBlock:
        for (const unsigned axis : {0U, 1U, 2U}) {
          visit(Argument{kBlockXWord + axis, kEmptyWord, format::block_side(value, axis)});
        }
        continue;
      default: break;
    }
    visit(Argument{field.name, text, value, field.kind == kAddress, is_detail(field)});
  }
}

}  // namespace strait::trace
