#include <cmath>

#include "core/devices.hpp"
#include "io/file.hpp"
#include "io/literals.hpp"
#include "io/number_table.hpp"
#include "wavefold/hologram_files.hpp"

#ifdef WAVEFOLD_WITH_PUGIXML
#include <pugixml.hpp>
#endif

namespace wavefold::io {

OpenholoConfig::OpenholoConfig(const Path& path) : path_(path) {
#ifdef WAVEFOLD_WITH_PUGIXML
  const std::string text = read_text(path);
  pugi::xml_document document;
  if (const auto result = document.load_buffer(text.data(), text.size()); !result)
    fail(path, "this is not XML: ", result.description(), " at byte ", result.offset);
  for (const pugi::xml_node child : document.document_element())
    texts_.emplace(lowercase(child.name()), trimmed(child.child_value()));
#else
  fail(path, "Openholo's XML is left out of this build: install pugixml (libpugixml-dev) and build again");
#endif
}

bool OpenholoConfig::has(const std::string& name) const { return texts_.contains(lowercase(name)); }

double OpenholoConfig::number(const std::string& name) const {
  if (!has(name)) fail(path_, "it has no element <", name, ">");
  const std::string& text = texts_.at(lowercase(name));
  const auto value = number_in(text);
  if (!value) fail(path_, "<", name, "> is \"", text, "\", but a number is needed");
  return *value;
}

double OpenholoConfig::positive(const std::string& name) const {
  if (!(number(name) > 0)) fail(path_, "<", name, "> is ", number(name), ", but it must be positive");
  return number(name);
}

Pair OpenholoConfig::size() const {
  const auto count = [&](const std::string& usual, const std::string& older) {
    const std::string& name = has(older) && !has(usual) ? older : usual;
    if (positive(name) != std::floor(number(name)) || number(name) > 1 << 19)
      fail(path_, "<", name, "> cannot be ", number(name));
    return static_cast<int>(number(name));
  };
  return {count("pixel_number_x", "rows"), count("pixel_number_y", "cols")};
}

RowCol<double> OpenholoConfig::pitch(Pair own, const WarningCallback& warning) const {
  if (has_size() && size() != own) {
    warn(warning, concat(path_.string(), ": it states ", size().row, " rows and ", size().col,
                         " columns, but the image's own ", own.row, " and ", own.col, " are used"));
  }
  return {positive("height") / own.row, positive("width") / own.col};
}

std::vector<double> OpenholoConfig::focal_lengths() const {
  return {number("focal_length_R"), number("focal_length_G"), number("focal_length_B")};
}

}  // namespace wavefold::io
