#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>

#include "core/text.hpp"

namespace wavefold::cli {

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
  std::vector<std::unique_ptr<Command>> declared;
  for (const CommandEntry& entry : commands) {
    CLI::App* command = program.add_subcommand(entry.name, entry.summary)->group("Commands");
    Arguments arguments(*command->footer("Example:\n  " + entry.example));
    declared.push_back(entry.make(arguments));
  }
  program.footer("Example:\n  wavefold demo");
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    throw UsageError(
        concat(error.what(), "; see wavefold ", chosen.empty() ? "" : chosen[0]->get_name() + " ", "--help"));
  }
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (program.got_subcommand(commands[i].name)) return declared[i]->run();
  }
  throw UsageError("a command is needed\n\n" + program.help());
}

}  // namespace wavefold::cli
