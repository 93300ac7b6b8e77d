#pragma once

// The command line's grammar. CLI11 does the work, and is slow to compile, so only arguments.cpp sees it.

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace wavefold::cli {

/// The command line is wrong: exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require_usage(bool holds, const std::string& message) {
  if (!holds) throw UsageError(message);
}

/// A parser that also notes that its option was given.
template <class Parse>
auto noting(bool& given, Parse parse) {
  return [&given, parse](std::string_view text) {
    given = true;
    return parse(text);
  };
}

/// Declares one command's arguments. `names` is as in "-o,--output", or "IMAGE" for one given by position.
class Arguments {
 public:
  /// An `ArgumentError` from it becomes a `UsageError` that names the option.
  using Take = std::function<void(const std::string& value)>;
  enum class Count : std::uint8_t {
    optional,
    required,
    repeated,  ///< One value each time that the option is given.
    list,      ///< Any number of values in a row.
  };

  explicit Arguments(CLI::App& command) : command_(&command) {}

  /// The heading in the help for what is declared next.
  void heading(std::string text) { heading_ = std::move(text); }
  void flag(const std::string& names, const std::string& help, bool& target);
  void add(const std::string& names, const std::string& value_name, const std::string& help, const Take& take,
           Count count = Count::optional);

  /// Sets `target` to `parse(value)`.
  template <class Target, class Parse>
  void option(const std::string& names, const std::string& value_name, const std::string& help,
              Target& target, Parse parse, Count count = Count::optional) {
    add(
        names, value_name, help, [&target, parse](const std::string& value) { target = parse(value); },
        count);
  }

  /// Sets `target` to one of `choices` (see "core/choices.hpp").
  template <class Target, class Choices>
  void choice(const std::string& names, const std::string& remark, Target& target, const Choices& choices) {
    option(names, "NAME", choices.list() + remark, target,
           [&](const std::string& name) { return choices.parse(name); });
  }

 private:
  CLI::App* command_;
  std::string heading_ = "Options";
};

/// A command declares its arguments when it is made, and finds them filled in when it runs.
class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual void run() = 0;
};

struct CommandEntry {
  std::string name;
  std::string summary;
  std::string example;
  std::unique_ptr<Command> (*make)(Arguments&);
  std::vector<CommandEntry> members{};  ///< Of a group, which has no `make`.
};

template <class Concrete>
std::unique_ptr<Command> make_command(Arguments& arguments) {
  return std::make_unique<Concrete>(arguments);
}

/// Runs the command that the arguments name, or prints the help or version that they ask for.
void dispatch(int argc, char** argv, const std::vector<CommandEntry>& commands);

}  // namespace wavefold::cli
