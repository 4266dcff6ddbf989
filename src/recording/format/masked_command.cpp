#include "recording/format/masked_command.h"

#include "recording/format/secrets.h"

namespace strait::format {

std::string masked_command(std::string_view command) {
  std::string masked(mask_command(command, {}), '\0');
  mask_command(command, masked);
  return masked;
}

std::vector<std::string> masked_words(std::span<const std::string> words) {
  std::string command;
  for (const std::string& word : words) command.append(word).push_back('\0');
  const std::string masked = masked_command(command);
  std::vector<std::string> result;
  for (size_t at = 0; at < masked.size(); at += result.back().size() + 1) result.emplace_back(&masked[at]);
  return result;
}

}  // namespace strait::format
