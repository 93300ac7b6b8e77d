// The formats that the program has added.

#include <list>
#include <mutex>

#include "io/formats.hpp"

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

/// Lets a format write where nobody looks, and gives the result its name once it is whole.
class HiddenStore final : public Store {
 public:
  HiddenStore(const Format& format, const Path& path, const ImageInfo& info, bool overwrite)
      : folder_(path, overwrite), store_(format.create(folder_.hidden_path(), info)) {}

  void write(const Box& region, const ArrayView& values) override { store_->write(region, values); }
  void close() override {
    store_->close();
    folder_.commit();
  }

 private:
  PendingPath folder_;
  std::unique_ptr<Store> store_;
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

std::unique_ptr<Store> start_added(const Path& path, const ImageInfo& info, bool overwrite) {
  for (const Format& format : AddedFormats::copy()) {
    if (format.writes && format.writes(path))
      return std::make_unique<HiddenStore>(format, path, info, overwrite);
  }
  return nullptr;
}

}  // namespace wavefold::io
