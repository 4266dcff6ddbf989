// Tells --api-key and HF_TOKEN from --sort-key and --max-tokens, by the parts of the name.
#include <strings.h>

#include <algorithm>

#include "recording/format/secrets.h"

namespace strait::format {
namespace {

using Part = std::string_view;

// These may end a longer part, as in PGPASSWORD.
constexpr std::string_view kSecretEndings =
    "password passwords passwd passphrase passcode secret secrets credential credentials authorization "
    "apikey "
    "accesskey secretkey privatekey authkey sshpass";
// These have other meanings, so they count only at the end of a name, or in that of a variable.
constexpr std::string_view kAmbiguous = "key token pass pw pwd pat jwt auth cookie sig signature creds";
constexpr std::string_view kSecretQualifiers = "api access auth private bearer refresh license signing";
constexpr std::string_view kInnocentQualifiers =
    "max min num n per first last next bos eos pad unk sep cls mask stop start end special sort cache "
    "foreign "
    "partition group join index public pub text label input output column metric forward backward render "
    "single multi two";
// A name that ends with one of these says something about a secret, and does not hold it.
constexpr std::string_view kProperties =
    "file path dir name id ids len length size bits count limit budget type mode method field env stdin "
    "timeout ttl sock url";

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_letter(char c) { return is_upper(c) || is_lower(c); }

bool ends_with(Part part, std::string_view ending) {
  return part.size() >= ending.size() &&
         strncasecmp(part.data() + part.size() - ending.size(), ending.data(), ending.size()) == 0;
}

// The longest word of the list that `part` ends with, as a length.
size_t matched_ending(std::string_view list, Part part) {
  size_t longest = 0;
  while (!list.empty()) {
    const std::string_view word(list.data(), std::min(list.find(' '), list.size()));
    if (ends_with(part, word)) longest = std::max(longest, word.size());
    list.remove_prefix(std::min(word.size() + 1, list.size()));
  }
  return longest;
}

bool is_one_of(std::string_view list, Part part) {
  return !part.empty() && matched_ending(list, part) == part.size();
}

// Parts are runs of letters, and a capital after a small letter starts one. Empty after the last.
Part take_part(std::string_view& rest) {
  while (!rest.empty() && !is_letter(rest[0])) rest.remove_prefix(1);
  size_t length = std::min<size_t>(rest.size(), 1);
  while (length < rest.size() && is_letter(rest[length]) &&
         !(is_upper(rest[length]) && is_lower(rest[length - 1]))) {
    ++length;
  }
  const Part part(rest.data(), length);
  rest.remove_prefix(length);
  return part;
}

}  // namespace

bool is_secret_name(std::string_view name) {
  if (name == "PWD") return false;
  const bool is_variable = std::ranges::none_of(name, is_lower);
  bool found = false;
  Part before;
  for (Part part = take_part(name); !part.empty();) {
    const Part next = take_part(name);
    const bool ambiguous = is_one_of(kAmbiguous, part) || ends_with(part, "token");
    found |= matched_ending(kSecretEndings, part) != 0;
    found |= (ambiguous || is_one_of("keys tokens", part)) && is_one_of(kSecretQualifiers, before);
    found |= ambiguous &&
             (next.empty() || (is_one_of("value string", next) && !is_one_of("key", part)) ||
              (is_variable && is_one_of("key token", part))) &&
             !is_one_of(kInnocentQualifiers, before);
    before = part;
    part = next;
  }
  return found && !is_one_of(kProperties, before);
}

}  // namespace strait::format
