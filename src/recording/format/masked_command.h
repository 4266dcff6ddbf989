// format/secrets.h for the launcher and the readers, which may allocate.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace strait::format {

// In and out, a NUL follows each word.
std::string masked_command(std::string_view command);
std::vector<std::string> masked_words(std::span<const std::string> words);

}  // namespace strait::format
