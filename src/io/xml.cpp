#include "io/xml.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "io/text_file.hpp"

namespace wavefold::io {

void parse_xml(pugi::xml_document& document, const std::string& bytes, const Path& name) {
  pugi::xml_parse_result result =
      document.load_buffer(bytes.data(), bytes.size(), pugi::parse_default | pugi::parse_declaration);
  const std::string encoding = document.child("xml").attribute("encoding").as_string("UTF-8");
  if (result.encoding == pugi::encoding_utf8 && !lowercase(encoding).starts_with("utf") &&
      bytes.starts_with('<'))
    result = document.load_string(decoded(bytes, encoding, name).c_str());
  if (!result) fail(name, "its XML is damaged at byte {}: {}", result.offset, result.description());
}

std::vector<pugi::xml_node> children_named(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node child : parent.children()) {
    const std::string_view full = child.name();
    if (full.substr(full.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

pugi::xml_node child_named(pugi::xml_node parent, std::string_view name) {
  const std::vector<pugi::xml_node> found = children_named(parent, name);
  return found.empty() ? pugi::xml_node() : found.front();
}

std::string legible(const std::string& text) {
  using nlohmann::json;
  auto valid =
      json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
  std::ranges::replace_if(valid, [](unsigned char c) { return c < ' '; }, ' ');
  return valid;
}

pugi::xml_node add_element(pugi::xml_node parent, const char* name, const std::string& text) {
  pugi::xml_node element = parent.append_child(name);
  if (!text.empty()) element.text() = legible(text).c_str();
  return element;
}

void set_attribute(pugi::xml_node element, const char* name, const std::string& value) {
  element.append_attribute(name) = legible(value).c_str();
}

std::string xml_text(const pugi::xml_document& document) {
  std::ostringstream text;
  document.save(text, "  ", pugi::format_indent | pugi::format_no_declaration);
  return text.str();
}

}  // namespace wavefold::io
