// Lets the library read and write through objects of Python's, from any thread.

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "../bindings.hpp"
#include "images.hpp"

namespace wavefold::python {
namespace {

using Path = std::filesystem::path;

/// A reference that threads without the GIL may copy and drop.
std::shared_ptr<nb::object> keep(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](nb::object* kept) {
            const nb::gil_scoped_acquire acquire;
            delete kept;
          }};
}

/// Calls `work` with the GIL. What Python raises becomes the cause of a `FileError` about `name`.
template <class Work>
auto in_python(const std::string& name, const Work& work) {
  const nb::gil_scoped_acquire acquire;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    if (error.matches(PyExc_MemoryError)) throw MemoryError(fmt::format("{}: Python is out of memory", name));
    std::throw_with_nested(FileError(fmt::format("{}: {} ({})", name, bytes_of(nb::str(error.value())),
                                                 nb::type_name(error.type()).c_str())));
  }
}

nb::object registry(const char* function) { return nb::module_::import_("wavefold._formats").attr(function); }

class PythonStore final : public io::Store {
 public:
  PythonStore(const Path& path, const io::ImageInfo& info)
      : name_(path.filename()),
        writer_(in_python(name_, [&] { return keep(registry("start_writer")(path, dict_of(info))); })) {}

  void write(const Box& region, const ArrayView& values) override {
    const Array own = copy_to(values, Device::cpu());
    in_python(name_, [&] { writer_->attr("write")(region.origin, share(own)); });
  }
  void close() override {
    in_python(name_, [&] { writer_->attr("close")(); });
  }

 private:
  std::string name_;
  std::shared_ptr<nb::object> writer_;
};

std::optional<io::ExternalImage> open_in_python(const Path& path, const io::OpenOptions& options) {
  return in_python(path, [&]() -> std::optional<io::ExternalImage> {
    const nb::object sliceable = registry("open_reader")(path, options.series, text_of(options.dataset));
    if (sliceable.is_none()) return std::nullopt;
    return external_of(sliceable);
  });
}

}  // namespace

io::ExternalImage external_of(nb::handle sliceable) {
  const std::string name = bytes_of(sliceable.attr("name"));
  return {.name = name,
          .info = info_of(nb::cast<nb::dict>(sliceable.attr("fields"))),
          .read =
              [name, source = keep(sliceable)](const Box& region, const io::ExternalImage::Take& take) {
                in_python(name, [&] {
                  const auto values = nb::cast<Input>(source->attr("read")(region.origin, region.shape));
                  released(take, real_or_complex_view_of(values));
                });
              },
          .chunks = nb::cast<Shape>(sliceable.attr("chunks")),
          .files = nb::cast<std::vector<Path>>(sliceable.attr("files"))};
}

void bind_formats(nb::module_& /*module*/) {
  io::add_format(
      {.open = open_in_python,
       .writes =
           [](const Path& path) {
             return in_python(path, [&] { return !registry("writer_for")(path).is_none(); });
           },
       .create = [](const Path& path,
                    const io::ImageInfo& info) { return std::make_unique<PythonStore>(path, info); }});
}

}  // namespace wavefold::python
