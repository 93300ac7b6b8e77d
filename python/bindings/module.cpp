#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "arrays.hpp"
#include "wavefold/convolve.hpp"
#include "wavefold/error.hpp"

namespace wavefold::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ArgumentError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const MemoryError& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  }
}

nb::list describe_devices() {
  nb::list described;
  for (const DeviceInfo& info : devices()) {
    described.append(nb::make_tuple(info.device.name(), info.model, info.code, info.processors, info.memory));
  }
  return described;
}

void bind_execution(nb::module_& module) {
  // `warn` is a function of the package's, which outlives every job.
  nb::class_<Execution>(module, "Execution")
      .def("__init__", [](Execution* self, std::string_view devices, int threads, std::int64_t memory_limit,
                          std::int64_t gpu_memory_limit, const Shape& block, nb::handle warn) {
        Execution execution{.threads = threads,
                            .memory_limit = memory_limit,
                            .gpu_memory_limit = gpu_memory_limit,
                            .block = block};
        execution.set_devices(devices);
        execution.warning = [warn](const std::string& message) {
          const nb::gil_scoped_acquire acquire;
          warn(message);
        };
        new (self) Execution(std::move(execution));
      });
  nb::class_<PlanInfo>(module, "PlanInfo")
      .def_prop_ro("device", [](const PlanInfo& info) { return info.device.name(); })
      .def_ro("path", &PlanInfo::path)
      .def_ro("padded_shape", &PlanInfo::padded_shape)
      .def_ro("blocks", &PlanInfo::blocks)
      .def_ro("block", &PlanInfo::block);
}

}  // namespace

ProgressCallback progress_of(nb::handle progress) {
  // Taking the GIL can mean waiting for another thread, so signals alone are checked only now and then.
  using Clock = std::chrono::steady_clock;
  return [progress, wanted = !progress.is_none(), checked = Clock::now(), last = 0](int done,
                                                                                    int total) mutable {
    const bool reports = wanted && std::exchange(last, done) != done;
    if (!reports && Clock::now() - checked < std::chrono::milliseconds(40)) return;
    const nb::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (reports) progress(done, total);
    checked = Clock::now();
  };
}

}  // namespace wavefold::python

NB_MODULE(_core, module) {
  using namespace wavefold;
  using namespace wavefold::python;
  nb::register_exception_translator(translate);
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  device_error.attr("__doc__") = "A GPU that was asked for is missing, or has failed.";
  module.def("version", version);
  module.def("devices", describe_devices);
  module.def("cuda_unavailable_reason", cuda_unavailable_reason);
  bind_execution(module);
  bind_compare_maps(module);
  bind_compare_poses(module);
  bind_deconvolution(module);
  bind_holography(module);
  bind_light_sheet(module);
  bind_offsets(module);
  bind_scattered(module);
}
