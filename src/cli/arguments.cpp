#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <map>

#include "core/text.hpp"

namespace wavefold::cli {

namespace {

using Declared = std::map<const CLI::App*, std::unique_ptr<Command>>;

void declare(CLI::App& group, const std::vector<CommandEntry>& entries, Declared& declared) {
  for (const CommandEntry& entry : entries) {
    CLI::App* command = group.add_subcommand(entry.name, entry.summary)->group("Commands");
    Arguments arguments(*command->footer("Example:\n  " + entry.example));
    if (entry.members.empty()) declared[command] = entry.make(arguments);
    declare(*command, entry.members, declared);
  }
}

/// The innermost command that was named, with all the words that lead to it.
std::pair<const CLI::App*, std::string> chosen_in(const CLI::App& program) {
  std::pair chosen(&program, program.get_name());
  while (!chosen.first->get_subcommands().empty()) {
    chosen.first = chosen.first->get_subcommands()[0];
    chosen.second += " " + chosen.first->get_name();
  }
  return chosen;
}

}  // namespace

void Arguments::flag(const std::string& names, const std::string& help, bool& target) {
  command_->add_flag(names, target, help)->group(heading_);
}

void Arguments::add(const std::string& names, const std::string& value_name, const std::string& help,
                    const Take& take, Count count) {
  const auto take_all = [take, name = names.substr(0, names.find(','))](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) take(value);
    } catch (const ArgumentError& error) {
      throw UsageError(concat(name, ": ", error.what()));
    }
    return true;
  };
  CLI::Option* option = command_->add_option(names, take_all, help)->type_name(value_name)->group(heading_);
  if (count == Count::required) option->required();
  if (count == Count::repeated) option->take_all();
  if (count == Count::list) option->expected(1, -1)->allow_extra_args()->take_all();
}

void dispatch(int argc, char** argv, const std::vector<CommandEntry>& commands) {
  CLI::App program("Fourier-domain imaging on CPUs and NVIDIA GPUs", "wavefold");
  program.set_version_flag("--version", concat("wavefold ", version()));
  program.require_subcommand(0, 1);
  program.get_formatter()->column_width(32);
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  Declared declared;
  declare(program, commands, declared);
  program.footer("Example:\n  wavefold demo");
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    throw UsageError(concat(error.what(), "; see ", chosen_in(program).second, " --help"));
  }
  const auto command = declared.find(chosen_in(program).first);
  if (command == declared.end()) throw UsageError("a command is needed\n\n" + program.help());
  command->second->run();
}

}  // namespace wavefold::cli
