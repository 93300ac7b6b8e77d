#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "bindings.hpp"
#include "keywords.hpp"
#include "wavefold/error.hpp"

namespace wavefold::python {
namespace {

/// The module's own exception types. It keeps them alive.
struct ErrorTypes {
  nb::handle option;
  nb::handle device;
  nb::handle file;
};

/// What a reader or writer raised in Python becomes the cause.
void raise_file_error(nb::handle type, const FileError& error) {
  const nb::object raised = type(message_of(error.what()));
  try {
    std::rethrow_if_nested(error);
  } catch (const nb::python_error& cause) {
    raised.attr("__cause__") = cause.value();
  }
  PyErr_SetObject(type.ptr(), raised.ptr());
}

void translate(const std::exception_ptr& thrown, void* payload) {
  const auto& types = *static_cast<const ErrorTypes*>(payload);
  const auto raise = [](nb::handle type, const Error& error) {
    PyErr_SetObject(type.ptr(), message_of(error.what()).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const OptionError& error) {
    raise(types.option, error);
  } catch (const ArgumentError& error) {
    raise(PyExc_ValueError, error);
  } catch (const MemoryError& error) {
    raise(PyExc_MemoryError, error);
  } catch (const DeviceError& error) {
    raise(types.device, error);
  } catch (const FileError& error) {
    raise_file_error(types.file, error);
  } catch (const Error& error) {
    raise(PyExc_RuntimeError, error);
  }
}

void bind_errors(nb::module_& module) {
  const auto add = [&](const std::string& name, nb::handle bases, const char* doc) {
    const nb::object type =
        nb::steal(PyErr_NewExceptionWithDoc(("wavefold._core." + name).c_str(), doc, bases.ptr(), nullptr));
    module.attr(name.c_str()) = type;
    return nb::handle(type);
  };
  static ErrorTypes types{
      .option = add("OptionError", nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_TypeError)),
                    "A keyword is unknown, or its value has the wrong type or form."),
      .device = add("DeviceError", PyExc_RuntimeError, "A GPU that was asked for is missing, or has failed."),
      .file = add("FileError", PyExc_OSError, "A file cannot be read or written.")};
  nb::register_exception_translator(translate, &types);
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
  nb::set_leak_warnings(false);  // a viewer keeps its open images until the process ends
  module.def("version", version);
  module.def("devices", describe_devices);
  module.def("cuda_unavailable_reason", cuda_unavailable_reason);
  for (const auto bind :
       {bind_errors, bind_calls, bind_tables, bind_single_view, bind_light_sheet, bind_psfs, bind_offsets,
        bind_compare_maps, bind_compare_matching, bind_compare_poses, bind_holography, bind_distributed,
        bind_io, bind_formats, bind_workflows, bind_cluster})
    bind(module);
}
