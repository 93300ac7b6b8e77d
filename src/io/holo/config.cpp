#include <cmath>

#include "core/devices.hpp"
#include "io/file.hpp"
#include "io/literals.hpp"
#include "io/text_file.hpp"
#include "io/xml.hpp"
#include "wavefold/hologram_files.hpp"

namespace wavefold::io {

OpenholoConfig::OpenholoConfig(const Path& path) : path_(path) {
  pugi::xml_document document;
  parse_xml(document, read_bytes(path), path);
  for (const pugi::xml_node child : document.document_element())
    texts_.emplace(lowercase(child.name()), trimmed(child.child_value()));
}

bool OpenholoConfig::has(const std::string& name) const { return texts_.contains(lowercase(name)); }

double OpenholoConfig::number(const std::string& name) const {
  if (!has(name)) fail(path_, "it has no element <{}>", name);
  const std::string& text = texts_.at(lowercase(name));
  const auto value = number_in(text);
  if (!value) fail(path_, "<{}> is \"{}\", but a number is needed", name, text);
  return *value;
}

double OpenholoConfig::positive(const std::string& name) const {
  if (!(number(name) > 0)) fail(path_, "<{}> is {}, but it must be positive", name, number(name));
  return number(name);
}

Pair OpenholoConfig::size() const {
  const auto count = [&](const std::string& usual, const std::string& older) {
    const std::string& name = has(older) && !has(usual) ? older : usual;
    if (positive(name) != std::floor(number(name)) || number(name) > 1 << 19)
      fail(path_, "<{}> cannot be {}", name, number(name));
    return static_cast<int>(number(name));
  };
  return {count("pixel_number_x", "rows"), count("pixel_number_y", "cols")};
}

RowCol<double> OpenholoConfig::pitch(Pair own, const WarningCallback& warning) const {
  if (has_size() && size() != own) {
    warn(warning, formatted("{}: it states {} rows and {} columns, but the image's own {} and {} are used",
                            path_, size().row, size().col, own.row, own.col));
  }
  return {positive("height") / own.row, positive("width") / own.col};
}

std::vector<double> OpenholoConfig::focal_lengths() const {
  return {number("focal_length_R"), number("focal_length_G"), number("focal_length_B")};
}

}  // namespace wavefold::io
