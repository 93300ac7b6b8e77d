#pragma once

// Each options struct has one table, which a function `declare(OptionTable&, Struct&)` fills in. The
// command's flags and help, Python's keywords and docstrings, and the settings in reports all come from it.

#include <functional>
#include <initializer_list>
#include <list>

#include "wavefold/array.hpp"
#include "wavefold/choices.hpp"
#include "wavefold/value.hpp"

namespace wavefold {

/// One row of a table. It refers to a member of one struct, which must outlive it.
struct Option {
  using Store = std::function<void(const Value&)>;
  using Load = std::function<Value()>;

  std::string name;  ///< The keyword.
  Kind kind;
  std::string help;  ///< It makes sense alone. A flag's is an order, so that it can be negated.
  Store store;       ///< Takes what `Kind::read` gave.
  Load load;
  Value initial = load();  ///< The default.
  std::string heading{};
  std::string default_in_words{};
  std::vector<std::string_view> choices{};
  std::vector<std::string> aliases{};
  Store further_check{};
  bool is_positional = false;
  bool is_required = false;
  bool takes_several = false;  ///< On a command line its values stand in a row.
  mutable bool was_set = false;

  Option& alias(std::string other);
  /// For a default that is decided later, as in "every usable core".
  Option& by_default(std::string words);
  /// `check` throws an `ArgumentError` for a value that the kind alone would let through.
  Option& checked_by(Store check);
  Option& positional();
  Option& required();
  Option& several();

  /// Nothing leaves it as it is. Throws an `OptionError` if the value cannot be read.
  void set(const Value& given) const;
  /// Nothing where a default of 0 stands for "not given".
  [[nodiscard]] Value value() const;
  [[nodiscard]] bool is_changed() const { return !(load() == initial); }
  /// Whether it is changed, or a user has named its default value.
  [[nodiscard]] bool is_given() const { return is_changed() || (was_set && kind.type != Kind::Type::flag); }
  /// Whether it is a flag that is on by default, so that it is spelled "no_NAME".
  [[nodiscard]] bool is_negated() const;
  /// The help with the choices and the default; without `with_value`, only a default in words.
  [[nodiscard]] std::string description(bool with_value = true) const;
};

class OptionTable {
 public:
  /// Pairs of an option's name and its new one; an empty new name leaves it out.
  using Renaming = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  OptionTable() = default;
  template <class Options>
  static OptionTable of(Options& options) {
    OptionTable table;
    declare(table, options);
    return table;
  }

  /// The heading in the help for what is added next.
  void heading(std::string text) { heading_ = std::move(text); }

  /// An option takes the place of an earlier one of that name.
  Option& add(std::string name, const Kind& kind, std::string help, Option::Store store, Option::Load load);
  /// Adds a row of another table.
  Option& add(Option row);

  template <class Member>
  Option& add(std::string name, Member& member, const Kind& kind, std::string help) {
    return add(
        std::move(name), kind, std::move(help),
        [&member](const Value& value) { member = value.as<Member>(); },
        [&member] { return Value::of(member); });
  }

  template <class Member, class Choice, std::size_t Count>
  Option& add(const std::string& name, Member& member, const Choices<Choice, Count>& choices,
              std::string help) {
    Option& option = add(
        name, kinds::kText, std::move(help),
        [&member, &choices, name](const Value& value) { member = choices.parse(name, value.spelling()); },
        [&member, &choices] {
          const std::optional<Choice> chosen = member;
          return chosen ? Value::of(choices.name(*chosen)) : Value();
        });
    for (const std::string_view choice : choices.names()) option.choices.push_back(choice);
    return option;
  }

  /// Adds a flag that has an opposite, and is "auto" without either.
  Option& add_switch(std::string name, std::optional<bool>& member, std::string help);

  /// Adds the table of a member that is a struct.
  template <class Options>
  void include(Options& member, Renaming renaming = {}) {
    merge(of(member), renaming);
  }

  /// Makes `check` refuse these options with `message`, unless `apply()` says that they have an effect.
  void only_if(std::vector<std::string> names, std::function<bool()> apply, std::string message);

  /// Throws a `std::logic_error` if there is no such option.
  Option& operator[](std::string_view name);
  /// By its name, an alias, or "no_NAME". Throws an `OptionError` if there is none, or the value is
  /// malformed.
  void set(std::string_view keyword, const Value& given) const;
  [[nodiscard]] const Option* find(std::string_view keyword) const;
  /// Throws a `UsageError` for a required option that is missing, a value outside its range, or an option
  /// that would have no effect.
  void check() const;

  [[nodiscard]] auto begin() const { return options_.begin(); }
  [[nodiscard]] auto end() const { return options_.end(); }

 private:
  struct Condition {
    std::vector<std::string> names;
    std::function<bool()> holds;
    std::string message;
  };

  void merge(OptionTable other, Renaming renaming);
  Option& insert(Option option);

  std::list<Option> options_;
  std::vector<Condition> conditions_;
  std::string heading_ = "Options";
};

/// Gives a message with `respell(keyword, value)` in place of each `keyword` or `keyword=value` in backticks.
/// Where that gives nothing, the words stay as they are.
std::string respell_keywords(
    std::string_view message,
    const std::function<std::optional<std::string>(std::string_view keyword, std::string_view value)>&
        respell);

/// Gives a message with its keywords as Python writes them, without backticks.
std::string with_plain_keywords(std::string_view message);

/// Gives an option with choices one more, which sets `is_chosen`.
Option& add_choice(Option& option, std::string_view choice, bool& is_chosen);

}  // namespace wavefold
