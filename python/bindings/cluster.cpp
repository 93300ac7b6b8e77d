// Lets a workflow run on Dask: the client's calls go to wavefold.distributed._cluster.

#include "wavefold/workflows/cluster.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "keywords.hpp"
#include "wavefold/workflows/catalog.hpp"

namespace wavefold::python {
namespace {

using Path = std::filesystem::path;

/// Calls `work` with the GIL. What Python raises becomes the library's error, with the same words.
template <class Work>
auto with_dask(const Work& work) {
  const nb::gil_scoped_acquire acquire;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    const std::string message = bytes_of(nb::str(error.value()));
    if (error.matches(PyExc_ValueError)) throw ArgumentError(message);
    if (error.matches(PyExc_MemoryError)) throw MemoryError(message);
    if (error.matches(PyExc_OSError)) throw FileError(message);
    throw Error(message);
  }
}

class DaskCluster final : public workflows::Cluster {
 public:
  DaskCluster(const std::string& scheduler, std::string_view workflow, const workflows::Arguments& arguments,
              const WarningCallback& warning) {
    with_dask([&] {
      nb::dict keywords;
      for (const auto& [name, value] : arguments) keywords[name.c_str()] = object_of(value);
      const nb::object make = nb::module_::import_("wavefold.distributed._cluster").attr("Cluster");
      own_ = make(scheduler, std::string(workflow), keywords,
                  nb::cpp_function([warning](const std::string& message) {
                    if (warning) warning(message);
                  }));
    });
  }
  ~DaskCluster() override {
    const nb::gil_scoped_acquire acquire;
    try {
      own_.attr("close")();
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(own_);
    }
    own_.reset();
  }

  Path open_store(const Path& output, const std::vector<Path>& inputs, bool overwrite) override {
    return with_dask([&] { return nb::cast<Path>(own_.attr("open_store")(output, inputs, overwrite)); });
  }
  void submit(const workflows::Assignment& assignment) override {
    with_dask([&] { own_.attr("submit")(assignment.stage, assignment.parts); });
  }
  std::int64_t poll() override {
    return with_dask([&] { return nb::cast<std::int64_t>(own_.attr("poll")()); });
  }
  void remove_store() override {
    with_dask([&] { own_.attr("remove_store")(); });
  }

 private:
  nb::object own_;
};

}  // namespace

void bind_cluster(nb::module_& /*module*/) {
  workflows::cluster_maker() = [](const auto&... arguments) {
    return std::make_shared<DaskCluster>(arguments...);
  };
}

}  // namespace wavefold::python
