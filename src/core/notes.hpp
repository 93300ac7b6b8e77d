#pragma once

// Notes are the bytes of a struct and of a list, for another process of the same job. All of those run one
// build.

#include <cstring>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace wavefold {

template <class Head, class Item = char>
std::string noted(const Head& head, const std::vector<Item>& items = {}) {
  static_assert(std::is_trivially_copyable_v<Head> && std::is_trivially_copyable_v<Item>);
  std::string notes(sizeof head + items.size() * sizeof(Item), '\0');
  std::memcpy(notes.data(), &head, sizeof head);
  if (!items.empty()) std::memcpy(notes.data() + sizeof head, items.data(), items.size() * sizeof(Item));
  return notes;
}

template <class Head, class Item = char>
std::pair<Head, std::vector<Item>> read_notes(std::string_view notes) {
  require(notes.size() >= sizeof(Head) && (notes.size() - sizeof(Head)) % sizeof(Item) == 0,
          "the job's processes run different versions of wavefold");
  std::pair<Head, std::vector<Item>> parts{Head{}, (notes.size() - sizeof(Head)) / sizeof(Item)};
  notes.copy(reinterpret_cast<char*>(&parts.first), sizeof(Head));
  if (!parts.second.empty())
    std::memcpy(parts.second.data(), notes.data() + sizeof(Head), notes.size() - sizeof(Head));
  return parts;
}

}  // namespace wavefold
