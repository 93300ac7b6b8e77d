#include "flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "console.hpp"

namespace wavefold::cli {
namespace {

std::string dashed(std::string keyword) {
  std::ranges::replace(keyword, '_', '-');
  return "--" + keyword;
}

std::string flag_of(const Option& option) {
  if (option.is_positional) return std::string(option.kind.placeholder);
  return dashed(option.is_negated() ? "no_" + option.name : option.name);
}

std::string names_of(const Option& option) {
  std::string names = flag_of(option);
  for (const std::string& alias : option.aliases)
    names += "," + (alias.size() == 1 ? "-" + alias : dashed(alias));
  return names;
}

std::string help_of(const Option& option, const OptionTable& table) {
  std::string help = with_flags(option.description(), table);
  if (option.is_negated()) help.replace(0, 1, fmt::format("Do not {:c}", std::tolower(help[0])));
  return wrapped_for_terminal(help, kHelpColumn);
}

CLI::Option* add_flag(CLI::App& command, const Option& option, const std::string& help) {
  const auto set = [&option](std::int64_t count) {
    option.set(Value::of((count > 0) != option.is_negated()));
  };
  const std::string opposite = option.kind.is_switch() ? ",!" + dashed("no_" + option.name) : "";
  return command.add_flag_function(names_of(option) + opposite, set, help)
      ->disable_flag_override(!opposite.empty());
}

CLI::Option* add_value(CLI::App& command, const Option& option, const std::string& help) {
  const auto set = [&option](const CLI::results_t& words) {
    option.set(words.size() == 1 ? Value::of(words[0]) : Value::of(words));
    return true;
  };
  // An input that has a flag too is listed twice, and "required" would read as if both were needed.
  const bool is_plain_input = option.is_positional && option.aliases.empty();
  CLI::Option* added = command.add_option(names_of(option), set, help)
                           ->required(option.is_required && (is_plain_input || !option.is_positional));
  added->type_name(is_plain_input ? "" : std::string(option.kind.placeholder));
  if (option.takes_several) added->expected(1, -1)->allow_extra_args();
  return option.takes_several || option.kind.most == INT_MAX ? added->take_all() : added;
}

}  // namespace

void add_flags(CLI::App& command, const OptionTable& table) {
  for (const Option& option : table) {
    const auto add = option.kind.type == Kind::Type::flag ? add_flag : add_value;
    add(command, option, help_of(option, table))->group(with_flags(option.heading, table));
  }
}

std::string with_flags(std::string_view message, const OptionTable& table) {
  return respell_keywords(
      message, [&](std::string_view keyword, std::string_view value) -> std::optional<std::string> {
        const Option* option = table.find(keyword);
        if (option == nullptr) return std::nullopt;
        if (option->kind.is_switch() && value == "False") return dashed("no_" + option->name);
        if (value.empty() || option->kind.type == Kind::Type::flag) return flag_of(*option);
        std::string bare(value);
        std::erase(bare, '"');
        return fmt::format("{} {}", flag_of(*option), bare);
      });
}

}  // namespace wavefold::cli
