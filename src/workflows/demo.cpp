#include "workflows/demo.hpp"

#include "wavefold/workflows/general.hpp"
#include "workflows/tables.hpp"

namespace wavefold::workflows {

void declare(OptionTable& table, DemoOptions& options) {
  static constexpr Choices<Demo, 4> kDemos{{{{"deconvolve", Demo::deconvolve},
                                             {"offsets", Demo::offsets},
                                             {"fsc", Demo::fsc},
                                             {"hologram", Demo::hologram}}}};
  table.add("name", options.name, kDemos, "Which demo is run").positional();
  table.add("output", options.output, kinds::kPath.shown_as("DIR"), "The folder that gets the demo's files")
      .by_default("wavefold-demo, where an earlier demo is replaced");
  declare_reporting(table, options.plot, options.overwrite, "the demo's picture");
  table["plot"].by_default("a file in the demo's folder");
}

Report demo(const DemoOptions& options, const Execution& execution, const StageCallback& progress) {
  DemoOptions own = options;
  Job job(own, execution, progress);
  switch (options.name) {
    case Demo::offsets: return offsets_demo(job);
    case Demo::fsc: return fsc_demo(job);
    case Demo::hologram: return hologram_demo(job);
    default: return deconvolve_demo(job);
  }
}

void start_demo(Job& job, const std::string& picture) {
  if (job.output.empty()) {
    job.output = "wavefold-demo";
    job.outputs.overwrite = job.outputs.overwrite || job.plot_path.empty();
  }
  io::make_folder(job.output);
  if (job.plot_path.empty()) job.plot_path = job.output / picture;
  job.start_plot();
}

std::string demo_files_text(const Job& job) {
  return formatted("\nfiles    {}\npicture  {}", job.output, job.plot_path);
}

}  // namespace wavefold::workflows
