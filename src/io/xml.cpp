#include "io/xml.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

namespace wavefold::io {

std::string legible(const std::string& text) {
  using nlohmann::json;
  auto valid =
      json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
  std::ranges::replace_if(valid, [](unsigned char c) { return c < ' '; }, ' ');
  return valid;
}

pugi::xml_node add_element(pugi::xml_node parent, const char* name, const std::string& text) {
  pugi::xml_node element = parent.append_child(name);
  if (!text.empty()) element.text() = text.c_str();
  return element;
}

void set_attribute(pugi::xml_node element, const char* name, const std::string& value) {
  element.append_attribute(name) = value.c_str();
}

std::string xml_text(const pugi::xml_document& document) {
  std::ostringstream text;
  document.save(text, "  ", pugi::format_indent | pugi::format_no_declaration);
  return text.str();
}

}  // namespace wavefold::io
