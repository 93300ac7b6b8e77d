// Parses, calls a workflow, and prints.

#include "command.hpp"

#include <fmt/core.h>

#include <iostream>

#include "commands.hpp"
#include "console.hpp"
#include "flags.hpp"
#include "wavefold/io.hpp"
#include "wavefold/process.hpp"
#include "wavefold/workflows/catalog.hpp"

namespace wavefold::cli {
namespace {

Command command_named(std::string_view name) {
  for (const auto field :
       {general_commands, deconvolution_commands, offsets_commands, compare_commands, holography_commands}) {
    for (const Command& command : field()) {
      if (command.name == name) return command;
    }
  }
  throw std::logic_error(fmt::format("the workflow {} has no command", name));
}

CLI::App& add_command(CLI::App& group, std::string_view name, std::string_view summary,
                      std::string_view example) {
  CLI::App* command = group.add_subcommand(std::string(name), std::string(summary));
  return *command->group("Commands")->footer(fmt::format("Example:\n  {}", example));
}

class Program {
 public:
  Program() {
    app_.set_version_flag("--version", fmt::format("wavefold {}", version()));
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(kHelpColumn);
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    for (const workflows::Entry& entry : workflows::catalog()) add(entry);
    app_.footer("Example (the demos write the files that the commands' own examples use):\n  wavefold demo");
  }

  void run(const std::vector<std::string>& arguments) {
    try {
      app_.parse(std::vector(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return;
    } catch (const CLI::ParseError& error) {
      // The table's own check says what a missing argument is.
      if (dynamic_cast<const CLI::RequiredError*>(&error) != nullptr) call_.table.check();
      throw UsageError(fmt::format("{}; see {} --help", error.what(), words_so_far()));
    }
    if (!call_.run) throw UsageError("a command is needed\n\n" + app_.help());
    if (command_.settle != nullptr) command_.settle(call_.table);
    if (call_.execution.memory_limit > 0 || command_.always_streams) return_freed_memory();
    call_.execution.warning = [this](const std::string& message) { notify("warning: " + message); };
    workflows::Report report = [&] {
      ProgressBar bar(is_quiet_);
      return call_.run(std::bind_front(&ProgressBar::show, &bar));
    }();
    for (std::size_t i = 0; i < report.warnings.size(); ++i)
      report.values["warnings"][i] = with_flags(report.warnings[i], call_.table);
    std::cout << (prints_json_ ? report.json() : report.summary) << '\n';
    if (!std::cout.flush()) throw FileError("cannot write to the standard output");
  }

  void notify(std::string_view message) const { print_notice(with_flags(message, call_.table)); }

 private:
  /// Only the command that is named gets its flags, so that the program starts quickly.
  void add(const workflows::Entry& entry) {
    const Command command = command_named(entry.name);
    const std::size_t blank = entry.name.find(' ');
    if (blank != std::string_view::npos && holo_ == nullptr)
      holo_ = &add_command(app_, "holo",
                           "Reconstruct, focus, propagate and convert holograms, and find their particles",
                           "wavefold holo focus wavefold-demo/field.ohc");
    CLI::App& own = add_command(blank == std::string_view::npos ? app_ : *holo_, entry.name.substr(blank + 1),
                                entry.summary, command.example);
    own.preparse_callback([this, &own, &entry, command](std::size_t /*remaining*/) {
      command_ = command;
      call_.prepare(entry);
      extend(call_.table);
      add_flags(own, call_.table);
    });
  }

  void extend(OptionTable& table) {
    if (table.find("output") != nullptr) table["output"].alias("o");
    table.heading("Reporting");
    table.add("json", prints_json_, kinds::kFlag, "Print the result and the settings as one JSON object");
    table.add("quiet", is_quiet_, kinds::kFlag, "Show no progress").alias("q");
    if (command_.extend != nullptr) command_.extend(table);
  }

  [[nodiscard]] std::string words_so_far() const {
    std::string words = app_.get_name();
    for (const CLI::App* app = &app_; !app->get_subcommands().empty(); words += " " + app->get_name())
      app = app->get_subcommands()[0];
    return words;
  }

  CLI::App app_{"Fourier-domain imaging on CPUs and NVIDIA GPUs", "wavefold"};
  CLI::App* holo_ = nullptr;
  Command command_{};
  workflows::Call call_;
  bool prints_json_ = false;
  bool is_quiet_ = false;
};

}  // namespace

int run_command(const std::vector<std::string>& arguments) {
  end_on_signals([] {
    io::abandon_outputs();
    print_notice("interrupted");
  });
  Program program;
  try {
    program.run(arguments);
    return 0;
  } catch (const UsageError& error) {
    program.notify(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    print_notice("out of memory");
  } catch (const std::exception& error) {
    program.notify(error.what());
  }
  return 1;
}

}  // namespace wavefold::cli
