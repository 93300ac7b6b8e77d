#pragma once

#include <pugixml.hpp>

#include <string>

namespace wavefold::io {

/// Any bytes as text that XML can hold: valid UTF-8, with blanks for control characters.
std::string legible(const std::string& text);

/// Appends <name>text</name>.
pugi::xml_node add_element(pugi::xml_node parent, const char* name, const std::string& text = {});

void set_attribute(pugi::xml_node element, const char* name, const std::string& value);

/// Indented, and without a declaration.
std::string xml_text(const pugi::xml_document& document);

}  // namespace wavefold::io
