#include <algorithm>

#include "cli/commands.hpp"
#include "cli/skew.hpp"
#include "core/memory.hpp"

namespace wavefold::cli {
namespace {

class Deskew final : public Command {
 public:
  explicit Deskew(Arguments& arguments) : series_(job_, arguments) {
    skew_.declare(arguments);
    arguments.option("--fill", "NUMBER", "Where there is no data, such as the camera's offset; by default 0",
                     skew_.options().fill, number_from);
    job_.declare_image_options(arguments);
    series_.declare_storage(arguments);
    job_.declare_execution(arguments, Job::Parts::none);
    job_.declare_memory_limit(arguments);
    job_.declare_reporting(arguments);
  }

  void run() override {
    const io::ImageInfo& image = series_.open();
    skew_.settle(image);
    const Reshape reshape = skew_.reshape(image, job_.execution);
    const Method method{.activity = "deskewing",
                        .stream =
                            [&](std::int64_t /*channel*/, const Source& source, const Sink& sink,
                                const ProgressCallback& progress) {
                              pass_on(source, sink, reshape.bytes_per_volume, progress);
                            },
                        .reshape = reshape};
    Json report = series_.run(method);
    report.update(skew_.settings());
    report["fill"] = skew_.options().fill;
    job_.finish(report, summary_of(job_, skew_.deskewed(image), {}));
  }

 private:
  /// Hands the stack on in slabs that can be deskewed alone, two at a time.
  void pass_on(const Source& source, const Sink& sink, double reshape_bytes,
               const ProgressCallback& progress) {
    const std::size_t axis = skew_.options().rotate ? 1 : 0;
    const std::int64_t slice = element_count(source.shape) / source.shape[axis] * size_of(source.dtype);
    require_within_limit(job_.execution.memory_limit, 2.0 * static_cast<double>(slice) + reshape_bytes,
                         "deskewing");
    const std::int64_t bytes =
        std::min<std::int64_t>(job_.execution.memory_limit > 0 ? job_.execution.memory_limit / 4 : INT64_MAX,
                               1 << (axis == 0 ? 25 : 29));
    Shape slab = source.shape;
    slab[axis] = std::max<std::int64_t>(1, bytes / slice);
    Worker worker{
        .work = [&](BlockTask& task) { sink(task.block.core.origin, source.read(task.block.core)); },
        .lanes = 2};
    run_pass(BlockGrid(source.shape, slab, {1, 1, 1}), {&worker, 1}, progress);
  }

  Job job_;
  Series series_;
  Skew skew_;
};

}  // namespace

CommandEntry deskew_command() {
  return {"deskew", "Undo the shear of a stage-scanned light-sheet stack",
          "wavefold deskew wavefold-demo/blurred.tif --angle 31.5 --step 0.3um -o deskewed.tif",
          make_command<Deskew>};
}

}  // namespace wavefold::cli
