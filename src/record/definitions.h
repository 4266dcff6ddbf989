// The tables that give meaning to the numbers in events. Each entry is written when it is first needed.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "format/shape.h"

namespace strait::record {

// Creates the process's log on first use. False when nothing is being recorded.
bool open_process_log();

void define(format::Definition kind, std::span<const int64_t> numbers,
            std::span<const std::string_view> texts);

inline void define(format::Definition kind, std::initializer_list<int64_t> numbers,
                   std::initializer_list<std::string_view> texts = {}) {
  define(kind, std::span(numbers), std::span(texts));
}

// For definitions that only event records refer to. They stop with the records, to leave the room to totals.
bool keeps_details();
void stop_details();

void define_shape(const format::Shape& shape);
// Ids start at 1.
uint32_t text_id(std::string_view text);
uint32_t site_id(uintptr_t return_address);
// Adds a calibration point. Worth doing after a call that is known to be long.
void define_clock();

}  // namespace strait::record
