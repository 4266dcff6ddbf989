// Carries values between the workers of a team, which all run one binary. Plain structs need no code of their
// own, so a new member cannot be forgotten: what cannot be carried does not compile.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/error.h"
#include "reading/parallel/team.h"

namespace strait::parallel {

// One function both writes and reads a value, so the two cannot disagree.
class Wire {
 public:
  explicit Wire(std::string& written) : out_(&written) {}
  explicit Wire(std::string_view read) : in_(read) {}

  [[nodiscard]] bool reads() const { return out_ == nullptr; }

  void bytes(void* data, size_t size) {
    if (!reads()) {
      out_->append(static_cast<const char*>(data), size);
      return;
    }
    if (size > in_.size()) throw Error("a worker sent less than was expected. Do all run the same Strait?");
    if (size != 0) std::memcpy(data, in_.data(), size);
    in_.remove_prefix(size);
  }
  size_t count(size_t written) {
    bytes(&written, sizeof written);
    return written;
  }
  // For values without pointers. Reading appends.
  template <class Value>
  void block(std::vector<Value>& values) {
    static_assert(std::is_trivially_copyable_v<Value>);
    const size_t size = count(values.size());
    if (reads()) values.resize(values.size() + size);
    bytes(values.data() + values.size() - size, size * sizeof(Value));
  }

 private:
  std::string* out_ = nullptr;
  std::string_view in_;
};

namespace detail {

struct Anything {
  template <class Value>
  operator Value() const;
};

template <class Struct, class... Members>
constexpr size_t count_members() {
  if constexpr (requires { Struct{Members{}..., Anything{}}; }) {
    return count_members<Struct, Members..., Anything>();
  } else {
    return sizeof...(Members);
  }
}

template <class Struct>
auto members_of(Struct& value) {
  constexpr size_t kCount = count_members<Struct>();
  // clang-format off
#define STRAIT_BIND(count, ...) if constexpr (kCount == (count)) { auto& [__VA_ARGS__] = value; return std::tie(__VA_ARGS__); }
  if constexpr (kCount == 0) return std::tuple();
  STRAIT_BIND(1, a)
  STRAIT_BIND(2, a, b)
  STRAIT_BIND(3, a, b, c)
  STRAIT_BIND(4, a, b, c, d)
  STRAIT_BIND(5, a, b, c, d, e)
  STRAIT_BIND(6, a, b, c, d, e, f)
  STRAIT_BIND(7, a, b, c, d, e, f, g)
  STRAIT_BIND(8, a, b, c, d, e, f, g, h)
  STRAIT_BIND(9, a, b, c, d, e, f, g, h, i)
  STRAIT_BIND(10, a, b, c, d, e, f, g, h, i, j)
  STRAIT_BIND(11, a, b, c, d, e, f, g, h, i, j, k)
  STRAIT_BIND(12, a, b, c, d, e, f, g, h, i, j, k, l)
  STRAIT_BIND(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  STRAIT_BIND(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  STRAIT_BIND(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  STRAIT_BIND(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  STRAIT_BIND(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  STRAIT_BIND(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  STRAIT_BIND(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  STRAIT_BIND(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
#undef STRAIT_BIND
  // clang-format on
}

}  // namespace detail

// `special(wire, value)` takes the types that it has an overload for, such as pointers.
template <class Value, class Special>
void carry(Wire& wire, Value& value, const Special& special) {
  const auto each = [&](auto&... parts) { (carry(wire, parts, special), ...); };
  if constexpr (std::is_const_v<Value>) {
    carry(wire, const_cast<std::remove_const_t<Value>&>(value), special);  // a key, which is only written
  } else if constexpr (requires { special(wire, value); }) {
    special(wire, value);
  } else if constexpr (std::is_arithmetic_v<Value> || std::is_enum_v<Value>) {
    wire.bytes(&value, sizeof value);
  } else if constexpr (requires { value.resize(0); }) {
    value.resize(wire.count(value.size()));
    for (auto& element : value) each(element);
  } else if constexpr (requires { typename Value::key_type; }) {
    size_t count = wire.count(value.size());
    for (auto& element : value) each(element);
    for (; wire.reads() && count != 0; --count) {
      typename Value::value_type element{};
      each(element);
      value.insert(value.end(), std::move(element));
    }
  } else if constexpr (requires { value.has_value(); }) {
    if (wire.count(value.has_value()) != 0) each(value ? *value : value.emplace());
  } else if constexpr (requires { std::tuple_size<Value>::value; }) {
    std::apply(each, value);
  } else {
    std::apply(each, detail::members_of(value));
  }
}

struct NothingSpecial {};

// Calls take(value) at the leader, with the value of each other worker in turn.
template <class Value, class Take, class Special = NothingSpecial>
void gather(const Team& team, Value& own, Take take, const Special& special = {}) {
  if (team.size == 1) return;
  std::string parcel;
  Wire out(parcel);
  if (!team.leads()) carry(out, own, special);
  std::vector<std::string> parcels = team.gather(std::move(parcel));
  for (size_t worker = 1; team.leads() && worker < team.size; ++worker) {
    Value value{};
    const std::string received = std::move(parcels[worker]);
    Wire in{std::string_view(received)};
    carry(in, value, special);
    take(std::move(value));
  }
}

// Gives every worker the leader's value.
template <class Value>
void broadcast(const Team& team, Value& value) {
  if (team.size == 1) return;
  std::string parcel;
  Wire out(parcel);
  if (team.leads()) carry(out, value, NothingSpecial{});
  const std::vector<std::string> parcels = team.share(parcel);
  Wire in{std::string_view(parcels[0])};
  if (!team.leads()) carry(in, value = {}, NothingSpecial{});
}

}  // namespace strait::parallel
