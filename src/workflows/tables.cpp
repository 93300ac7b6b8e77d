#include "workflows/tables.hpp"

#include "io/file.hpp"

namespace wavefold::workflows {

Option& take_image(OptionTable& table, const std::string& name, Input& image) {
  const Option row = table[name];
  return table.add(name, image, kinds::kImage, row.help).by_default(row.default_in_words);
}

Option& allow_file(OptionTable& table, const std::string& name, Path& file, std::string help) {
  return table.add(
      name, table[name].kind.shown_as("FILE"), std::move(help),
      [&file, store_array = table[name].store](const Value& given) {
        if (given.text() == nullptr) return store_array(given);
        file = kinds::kPath.read(given).as<Path>();
      },
      [&file] { return Value::of(file); });
}

Option::Store ends_in(std::string extension) {
  return [extension = std::move(extension)](const Value& path) {
    require(io::extension_of(path.spelling()) == extension, "a name that ends in {} is needed, not \"{}\"",
            extension, path.spelling());
  };
}

void declare_reporting(OptionTable& table, Path& plot, bool& overwrite, std::string_view picture) {
  table.heading("Reporting");
  table.add("plot", plot, kinds::kPath.shown_as("FILE.svg"), formatted("Draw {} into this SVG file", picture))
      .checked_by(ends_in(".svg"));
  table.add("overwrite", overwrite, kinds::kFlag, "Replace outputs that exist; an input is never replaced");
}

}  // namespace wavefold::workflows
