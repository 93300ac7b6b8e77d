#pragma once

#include <pugixml.hpp>

#include <string>
#include <vector>

#include "io/file.hpp"

namespace wavefold::io {

/// Decodes by the encoding that the XML declares. Throws if it is damaged.
void parse_xml(pugi::xml_document& document, const std::string& bytes, const Path& name);

/// The children with this name, whatever their namespace's prefix, and the first of them.
std::vector<pugi::xml_node> children_named(pugi::xml_node parent, std::string_view name);
pugi::xml_node child_named(pugi::xml_node parent, std::string_view name);

/// Any bytes as text that XML can hold: valid UTF-8, with blanks for control characters.
std::string legible(const std::string& text);

/// Appends <name>text</name>. This and `set_attribute` make their text legible.
pugi::xml_node add_element(pugi::xml_node parent, const char* name, const std::string& text = {});

void set_attribute(pugi::xml_node element, const char* name, const std::string& value);

/// Indented, and without a declaration.
std::string xml_text(const pugi::xml_document& document);

}  // namespace wavefold::io
