#include "settings/path_tokens.h"

#include <fmt/ranges.h>
#include <nettle/md5.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <span>

#include "base/files.h"
#include "base/text.h"
#include "recording/format/masked_command.h"

namespace strait::settings {
namespace {

std::string md5(const std::string& text) {
  md5_ctx state;
  md5_init(&state);
  md5_update(&state, text.size(), reinterpret_cast<const uint8_t*>(text.data()));
  std::array<uint8_t, MD5_DIGEST_SIZE> digest{};
  md5_digest(&state, digest.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string format_time(int64_t unix_ns, const std::string& format) {
  const time_t seconds = unix_ns / 1'000'000'000;
  tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 256> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format.c_str(), &local)};
}

size_t count_siblings() {
  const std::string parent = std::to_string(getppid());
  return split(read_file("/proc/" + parent + "/task/" + parent + "/children").value_or("self"), " ").size();
}

std::string masked_variable(const std::string& name) {
  const std::string assignment = format::masked_words(std::array{name + "=" + environment(name)})[0];
  return assignment.substr(assignment.find('=') + 1);
}

class Expander {
 public:
  Expander(const TokenContext& context, const Settings& settings) : context_(context), settings_(settings) {}

  Expansion expand(std::string_view rest) {
    while (!rest.empty()) {
      size_t length = 0;
      if (rest[0] == '%') length = percent_token(rest);
      if (rest[0] == '$') length = dollar_token(rest);
      if (length == 0) result_.text += rest[0];
      rest.remove_prefix(std::max<size_t>(length, 1));
    }
    return result_;
  }

 private:
  // Each returns the length of the token that it consumed.
  size_t percent_token(std::string_view rest) {
    const size_t close = rest.find('%', 1);
    if (close != std::string_view::npos && append(lookup(rest.substr(1, close - 1)))) return close + 1;
    constexpr std::array<std::string_view, 5> kLongForms{"argt_hash", "pid", "job", "rank", "size"};
    const size_t letter = rest.size() > 1 ? std::string_view("mpjrs").find(rest[1]) : std::string_view::npos;
    return letter != std::string_view::npos && append(lookup(kLongForms[letter])) ? 2 : 0;
  }

  size_t dollar_token(std::string_view rest) {
    const size_t close = rest.find('}');
    return close != std::string_view::npos && append(lookup_braced(rest.substr(1, close))) ? close + 1 : 0;
  }

  bool append(std::optional<std::string> value) {
    if (!value) return false;
    std::replace(value->begin(), value->end(), '/', '_');
    result_.text += *value;
    return true;
  }

  std::optional<std::string> lookup_braced(std::string_view token) {
    if (token.size() < 5 || token[3] != '{' || token.back() != '}') return std::nullopt;
    const std::string name(token.substr(4, token.size() - 5));
    if (token.starts_with("env")) {
      if (name.find("RANK") != std::string::npos || name == "SLURM_PROCID") note_rank();
      return masked_variable(name);
    }
    const Row* row =
        token.starts_with("cfg") ? find_row(strip_prefix(name).value_or(to_upper(name))) : nullptr;
    return row != nullptr ? std::optional(settings_.text(row->key)) : std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> lookup_command(std::string_view token) const {
    const std::span words(context_.command);
    if (words.empty()) return std::nullopt;
    std::string tag = fs::path(words[0]).filename();
    std::string arguments = join(words.subspan(1), "_");
    if (token == "tag") return tag;
    if (token == "argv") return join(words, "_");
    if (token == "argt") return arguments.empty() ? tag : tag + "_" + arguments;
    if (token == "args") return arguments;
    const std::optional<int64_t> index =
        token.starts_with("arg") ? parse_integer(token.substr(3)) : std::nullopt;
    if (!index || *index < 0) return std::nullopt;
    return static_cast<size_t>(*index) < words.size() ? words[static_cast<size_t>(*index)] : "";
  }

  std::optional<std::string> lookup_process(std::string_view token) {
    std::optional<int64_t> number;
    if (token == "rank" || token == "nid") {
      note_rank();
      number = context_.rank.value_or(token == "nid" ? context_.pid : 0);
    }
    if (token == "pid") number = context_.pid;
    if (token == "ppid") number = getppid();
    if (token == "pgid") number = getpgid(0);
    if (token == "psid") number = getsid(0);
    if (token == "psize") number = count_siblings();
    result_.varies_by_process |= number.has_value();
    return number ? std::optional(std::to_string(*number)) : std::nullopt;
  }

  std::optional<std::string> lookup(std::string_view token) {
    if (token.ends_with("_hash")) {
      const std::optional<std::string> plain = lookup_command(token.substr(0, token.size() - 5));
      return plain ? std::optional(md5(*plain)) : std::nullopt;
    }
    if (token == "size") return std::to_string(context_.size);
    if (token == "job") return environment("SLURM_JOB_ID").empty() ? "0" : environment("SLURM_JOB_ID");
    if (token == "launch_time") return format_time(context_.launch_unix_ns, settings_.text(Key::kTimeFormat));
    if (std::optional<std::string> value = lookup_command(token)) return value;
    if (std::optional<std::string> value = lookup_process(token)) return value;
    return lookup_braced(token);
  }

  void note_rank() { result_.varies_by_rank = result_.varies_by_process = true; }

  const TokenContext& context_;
  const Settings& settings_;
  Expansion result_;
};

}  // namespace

Expansion expand_tokens(std::string_view pattern, const TokenContext& context, const Settings& settings) {
  return Expander(context, settings).expand(pattern);
}

}  // namespace strait::settings
