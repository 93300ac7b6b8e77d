#include "cli/commands.hpp"
#include "cli/demo.hpp"
#include "core/choices.hpp"
#include "io/pictures.hpp"

namespace wavefold::cli {
namespace {

constexpr Choices<void (*)(Job&), 4> kDemos{"the demo",
                                            {{{"deconvolve", deconvolve_demo},
                                              {"offsets", offsets_demo},
                                              {"fsc", fsc_demo},
                                              {"hologram", hologram_demo}}}};

class Demo final : public Command {
 public:
  explicit Demo(Arguments& arguments) {
    arguments.choice("NAME", "; by default the first", demo_, kDemos);
    arguments.option("--output,-o", "DIR", "By default wavefold-demo, where an earlier demo is replaced",
                     job_.output, path_from);
    job_.declare_execution(arguments, Job::Parts::none);
    job_.declare_reporting(arguments, "the demo's picture in another place");
  }

  void run() override { demo_(job_); }

 private:
  Job job_;
  void (*demo_)(Job&) = deconvolve_demo;
};

}  // namespace

void start_demo(Job& job, const std::string& picture) {
  if (job.output.empty()) {
    job.output = "wavefold-demo";
    job.overwrite = job.overwrite || job.plot_path.empty();
  }
  io::make_folder(job.output);
  if (const std::string reason = io::pictures_unavailable_reason(); !reason.empty()) {
    job.warn(reason);
  } else if (job.plot_path.empty()) {
    job.plot_path = job.output / picture;
  }
  job.start_plot();
}

std::string demo_files_text(const Job& job) {
  return concat("\nfiles    ", job.output.string(),
                job.plots() ? "\npicture  " + job.plot_path.string() : "");
}

CommandEntry demo_command() {
  return {"demo",
          "Run a job on synthetic data with a known answer; the other commands' examples use its files",
          "wavefold demo", make_command<Demo>};
}

}  // namespace wavefold::cli
