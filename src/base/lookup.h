#pragma once

namespace strait {

// What a constant map has for the key, or else a value that is initialised to zero.
template <class Map>
Map::mapped_type find_or_zero(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : typename Map::mapped_type{};
}

}  // namespace strait
