#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "arrays.hpp"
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

}  // namespace
}  // namespace wavefold::python

NB_MODULE(_core, module) {
  using namespace wavefold;
  using namespace wavefold::python;
  nb::register_exception_translator(translate);
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  module.def("version", version);
  module.def("devices", describe_devices);
  module.def("cuda_unavailable_reason", cuda_unavailable_reason);
  bind_deconvolution(module);
}
