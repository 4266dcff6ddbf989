// The processes that share one piece of work: this one alone, or those that an MPI launcher started together.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace strait::parallel {

struct Team {
  size_t index = 0;
  size_t size = 1;
  // Every worker calls it with a parcel for each, and gets one from each.
  std::function<std::vector<std::string>(std::vector<std::string>)> exchange = std::identity{};

  [[nodiscard]] bool leads() const { return index == 0; }
  // Neighbours stay together, since they have most to say to each other.
  [[nodiscard]] size_t owner(size_t item, size_t count) const {
    return item < count ? item * size / count : 0;
  }
  [[nodiscard]] bool owns(size_t item, size_t count) const { return owner(item, count) == index; }

  // Everyone's parcel at the leader, and empty ones elsewhere.
  [[nodiscard]] std::vector<std::string> gather(std::string parcel) const {
    std::vector<std::string> parcels(size);
    parcels[0] = std::move(parcel);
    return exchange(std::move(parcels));
  }
  [[nodiscard]] std::vector<std::string> share(const std::string& parcel) const {
    return exchange(std::vector<std::string>(size, parcel));
  }
};

}  // namespace strait::parallel
