#include "wavefold/options.hpp"

#include <algorithm>
#include <cctype>

#include "core/text.hpp"

namespace wavefold {
namespace {

/// Runs `work`, and names the option in what it throws.
template <class Work>
void naming_option(const std::string& name, const Work& work) {
  try {
    work();
  } catch (const OptionError&) {
    throw;
  } catch (const ArgumentError& error) {
    throw OptionError(formatted("`{}`: {}", name, error.what()));
  }
}

/// One value stands for a list of equal ones.
Value shortened(const Value& value) {
  const Value::List* items = value.list();
  const bool repeats = items != nullptr && std::ranges::count(*items, items->front()) == std::ssize(*items);
  return repeats ? items->front() : value;
}

}  // namespace

std::string list_of_choices(std::span<const std::string_view> names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i > 0) text += i + 1 < names.size() ? ", " : " or ";
    text += names[i];
  }
  return text;
}

std::size_t index_of_choice(std::string_view keyword, std::span<const std::string_view> names,
                            std::string_view given) {
  std::string name(given);
  std::ranges::replace(name, '-', '_');
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw OptionError(formatted("`{}` must be {}, not \"{}\"", keyword, list_of_choices(names), given));
  return found - names.begin();
}

Option& Option::alias(std::string other) {
  aliases.push_back(std::move(other));
  return *this;
}

Option& Option::by_default(std::string words) {
  default_in_words = std::move(words);
  return *this;
}

Option& Option::checked_by(Store check) {
  further_check = std::move(check);
  return *this;
}

Option& Option::positional() {
  is_positional = true;
  return *this;
}

Option& Option::required() {
  is_required = true;
  return *this;
}

Option& Option::several() {
  takes_several = true;
  return *this;
}

void Option::set(const Value& given) const {
  if (given.is_none()) return;
  naming_option(name, [&] { store(kind.read(given)); });
  was_set = true;
}

Value Option::value() const {
  const Value own = load();
  const Value item = shortened(own);
  const bool is_blank = item.is_none() || item == Value::of("") ||
                        (item.number() == 0 && kind.sign == Kind::Sign::positive && own == initial);
  return is_blank ? Value() : own;
}

bool Option::is_negated() const { return kind.type == Kind::Type::flag && initial == Value::of(true); }

std::string Option::description(bool with_value) const {
  std::string text = choices.empty() ? help : formatted("{}. Choose {}", help, list_of_choices(choices));
  if (!default_in_words.empty()) return formatted("{} (default: {})", text, default_in_words);
  if (!with_value || kind.type == Kind::Type::flag || value().is_none()) return text;
  return formatted("{} (default {}{})", text, shortened(value()).spelling(), kind.unit);
}

Option& OptionTable::insert(Option option) {
  const auto earlier = std::ranges::find(options_, option.name, &Option::name);
  if (earlier == options_.end()) return options_.emplace_back(std::move(option));
  option.heading = earlier->heading;
  return *earlier = std::move(option);
}

Option& OptionTable::add(std::string name, const Kind& kind, std::string help, Option::Store store,
                         Option::Load load) {
  return insert({.name = std::move(name),
                 .kind = kind,
                 .help = std::move(help),
                 .store = std::move(store),
                 .load = std::move(load),
                 .heading = heading_});
}

Option& OptionTable::add(Option row) {
  if (row.heading == OptionTable().heading_) row.heading = heading_;
  return insert(std::move(row));
}

Option& OptionTable::add_switch(std::string name, std::optional<bool>& member, std::string help) {
  return add(
      std::move(name), kinds::kSwitch, std::move(help),
      [&member](const Value& given) {
        member = given.truth() != nullptr ? std::optional(*given.truth()) : std::nullopt;
      },
      [&member] { return member ? Value::of(*member) : Value::of("auto"); });
}

void OptionTable::merge(OptionTable other, Renaming renaming) {
  const auto renamed = [&](std::string_view keyword, std::string_view value) -> std::optional<std::string> {
    const auto* found = std::ranges::find(renaming, keyword, &Renaming::value_type::first);
    if (found == renaming.end() || found->second.empty() || !value.empty()) return std::nullopt;
    return formatted("`{}`", found->second);
  };
  for (const auto& [name, new_name] : renaming) other[name].name = new_name;
  for (Option& option : other.options_) {
    if (option.name.empty()) continue;
    if (renaming.size() > 0) option.help = respell_keywords(option.help, renamed);
    add(std::move(option));
  }
  conditions_.insert(conditions_.end(), other.conditions_.begin(), other.conditions_.end());
}

void OptionTable::only_if(std::vector<std::string> names, std::function<bool()> apply, std::string message) {
  conditions_.push_back({std::move(names), std::move(apply), std::move(message)});
}

Option& OptionTable::operator[](std::string_view name) {
  const auto found = std::ranges::find(options_, name, &Option::name);
  if (found == options_.end()) throw std::logic_error(formatted("the table has no option {}", name));
  return *found;
}

const Option* OptionTable::find(std::string_view keyword) const {
  const auto found = std::ranges::find_if(options_, [&](const Option& option) {
    return option.name == keyword || std::ranges::count(option.aliases, keyword) > 0 ||
           ((option.is_negated() || option.kind.is_switch()) && keyword == "no_" + option.name);
  });
  return found == options_.end() ? nullptr : &*found;
}

void OptionTable::set(std::string_view keyword, const Value& given) const {
  const Option* option = find(keyword);
  if (option == nullptr) throw OptionError(formatted("there is no option `{}`", keyword));
  if (keyword != "no_" + option->name || given.is_none()) return option->set(given);
  naming_option(option->name, [&] { option->store(Value::of(!option->kind.read(given).as<bool>())); });
}

void OptionTable::check() const {
  for (const Option& option : options_) {
    if (option.is_required && option.value().is_none())
      throw UsageError(formatted("`{}` is required: give {:c}{}", option.name, std::tolower(option.help[0]),
                                 option.help.substr(1)));
    if (!option.is_given()) continue;
    naming_option(option.name, [&] {
      option.kind.check(option.load());
      if (option.further_check) option.further_check(option.load());
    });
  }
  const auto is_given = [this](const std::string& name) {
    const Option* option = find(name);
    return option != nullptr && option->is_given();
  };
  for (const auto& [names, holds, message] : conditions_)
    require_usage(holds() || std::ranges::none_of(names, is_given), "{}", message);
}

std::string respell_keywords(
    std::string_view message,
    const std::function<std::optional<std::string>(std::string_view keyword, std::string_view value)>&
        respell) {
  std::string text;
  while (true) {
    const std::size_t open = message.find('`');
    const std::size_t close = open == std::string_view::npos ? open : message.find('`', open + 1);
    if (close == std::string_view::npos) return text.append(message);
    const std::string_view inside = message.substr(open + 1, close - open - 1);
    const std::string_view keyword = inside.substr(0, inside.find('='));
    const bool is_keyword = !keyword.empty() && std::ranges::all_of(keyword, [](unsigned char c) {
      return c == '_' || std::islower(c) != 0 || std::isdigit(c) != 0;
    });
    const auto spelled = is_keyword
                             ? respell(keyword, inside.substr(std::min(keyword.size() + 1, inside.size())))
                             : std::nullopt;
    text.append(message.substr(0, open)).append(spelled.value_or("`"));
    message.remove_prefix((spelled ? close : open) + 1);
  }
}

std::string with_plain_keywords(std::string_view message) {
  return respell_keywords(message, [](std::string_view keyword, std::string_view value) {
    return formatted("{}{}{}", keyword, value.empty() ? "" : "=", value);
  });
}

Option& add_choice(Option& option, std::string_view choice, bool& is_chosen) {
  option.choices.push_back(choice);
  option.store = [&is_chosen, row = option](const Value& given) {
    is_chosen = index_of_choice(row.name, row.choices, given.spelling()) + 1 == row.choices.size();
    if (!is_chosen) row.store(given);
  };
  option.load = [&is_chosen, choice, load = option.load] { return is_chosen ? Value::of(choice) : load(); };
  return option;
}

}  // namespace wavefold
