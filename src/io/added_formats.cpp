// The formats that the program has added.

#include <list>
#include <mutex>

#include "io/formats.hpp"
#include "io/stores.hpp"

namespace wavefold::io {
namespace {

struct AddedFormats {
  std::mutex mutex;
  std::list<Format> latest_first;

  static AddedFormats& all() {
    static auto* kept = new AddedFormats;  // never destroyed: what a format refers to may be gone by then
    return *kept;
  }
  static std::list<Format> copy() {
    const std::scoped_lock lock(all().mutex);
    return all().latest_first;
  }
};

}  // namespace

void add_format(Format format) {
  const std::scoped_lock lock(AddedFormats::all().mutex);
  AddedFormats::all().latest_first.push_front(std::move(format));
}

std::unique_ptr<Reader> open_added(const Path& path, const OpenOptions& options) {
  for (const Format& format : AddedFormats::copy()) {
    if (const auto image = format.open ? format.open(path, options) : std::nullopt)
      return open(*image, options);
  }
  return nullptr;
}

bool is_added_output(const Path& path) {
  return std::ranges::any_of(AddedFormats::copy(),
                             [&](const Format& format) { return format.writes && format.writes(path); });
}

std::unique_ptr<Store> start_added(OutputSet& outputs, const Path& path, const ImageInfo& info) {
  for (const Format& format : AddedFormats::copy()) {
    if (format.writes && format.writes(path)) return format.create(outputs.add_place(path), info);
  }
  return nullptr;
}

}  // namespace wavefold::io
