#pragma once

// Images on their way between the library and Python.

#include <memory>

#include "../keywords.hpp"
#include "wavefold/io.hpp"
#include "wavefold/star.hpp"

namespace wavefold::python {

struct OpenImage {
  std::shared_ptr<const io::Reader> reader;
};

/// With the keys of `wavefold.io.ImageInfo`.
nb::dict dict_of(const io::ImageInfo& info);
io::ImageInfo info_of(const nb::dict& fields);
io::Georeference georeference_of(nb::handle parts);

/// From a `wavefold.io._sources.Sliceable`, which any thread may then read.
io::ExternalImage external_of(nb::handle sliceable);

/// For each block its name, labels, rows, and whether it is a table.
nb::list list_of(const std::vector<io::StarBlock>& blocks);

}  // namespace wavefold::python
