#include "wavefold/workflows/input.hpp"

#include "core/text.hpp"
#include "wavefold/options.hpp"

namespace wavefold::workflows {

namespace {

/// A list of numbers and names, or text that commas part.
void declare_words(OptionTable& table, const std::string& name, std::vector<std::string>& words,
                   const char* shown, std::string help) {
  const auto store = [&words](const Value& given) {
    const std::string text = given.spelling();
    words.clear();
    if (given.list() != nullptr) {
      for (const Value& item : *given.list()) words.push_back(item.spelling());
    } else {
      for (const std::string_view word : words_of(text, ",")) words.emplace_back(trimmed(word));
    }
    require(!words.empty(), "at least one is needed");
  };
  table
      .add(name, kinds::kOther.shown_as(shown), std::move(help), store, [&words] { return Value::of(words); })
      .by_default("all");
}

}  // namespace

Input::Input(std::shared_ptr<const io::Reader> reader) : Input(io::ExternalImage::of(reader)) {
  reader_ = std::move(reader);
}

Input::Input(io::ExternalImage image)
    : name_(image.name), image_(std::make_shared<io::ExternalImage>(std::move(image))) {}

std::shared_ptr<const io::Reader> Input::open(const io::OpenOptions& options) const {
  if (!image_) return io::open(name_, options);
  require_usage(!options.series && options.dataset.empty() && !options.unsigned_bytes && !options.as_stored,
                "{} is an array or is open already, so `series`, `dataset`, `bytes` and `as_stored` cannot "
                "change how it is read",
                name_);
  return reader_ && options.axes.empty() ? reader_ : io::open(*image_, options);
}

void declare(OptionTable& table, ImageOptions& options) {
  table.heading("The image");
  table.add("voxel_size", options.voxel_size, kinds::kPositiveLength.list("Z,Y,X", 2, 3),
            "The voxel size in place of the file's own, such as 300nm,130nm,130nm");
  table.include(options.open);
  declare_words(table, "channel", options.channels, "NAME,...",
                "The channels that are used, by their names or by numbers from 0");
  declare_words(table, "time", options.times, "N,...",
                "The time points that are used: numbers from 0, or ranges FIRST:END that leave END out");
}

}  // namespace wavefold::workflows
