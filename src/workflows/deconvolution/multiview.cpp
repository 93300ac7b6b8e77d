#include <algorithm>
#include <future>

#include "core/memory.hpp"
#include "deconvolution/kernel.hpp"
#include "deconvolution/multiview/coverage.hpp"
#include "deconvolution/multiview/hot_pixels.hpp"
#include "deconvolution/resampling.hpp"
#include "workflows/deconvolution/output_stack.hpp"
#include "workflows/deconvolution/view_sets.hpp"

namespace wavefold::workflows {
namespace {

using deconvolution::Kernel;
using deconvolution::unit_psf;
using deconvolution::multiview::find_hot_pixels;
using deconvolution::multiview::is_blank;
using deconvolution::multiview::mend;

/// The sum of two PSFs, centre on centre.
Array sum_of(const Array& first, const Array& second) {
  const Kernel a = unit_psf(second);
  const Kernel b(first, "the PSF");
  const engine::Extent size =
      per_axis([](int one, int other) { return std::max(one, other); }, a.extent, b.extent);
  Kernel sum = a.resized(size);
  std::ranges::transform(sum.taps, b.resized(size).taps, sum.taps.begin(), std::plus{});
  return sum.to_array(3);
}

/// One channel at one time point, on the common grid.
struct Views {
  std::vector<Array> voxels;
  std::vector<Array> psfs;
  std::vector<Array> weights;
};

std::vector<ArrayView> views_of(const std::vector<Array>& arrays) { return {arrays.begin(), arrays.end()}; }

Json of_channels(const std::vector<std::vector<double>>& lists) {
  return lists.size() > 1 ? Json(lists) : Json(lists[0]);
}

class Multiview {
 public:
  Multiview(MultiviewOptions options, const Execution& execution, const StageCallback& progress)
      : options_(std::move(options)), job_(options_, execution, progress), output_(job_, options_.storage) {}

  Report run(const std::vector<Input>& inputs) {
    const ViewSets all = open_views(job_, inputs, options_);
    Array start;
    if (!options_.start.empty()) options_.method.start_image = start = job_.open(options_.start)->read();
    output_.start(all.output);

    Figure figure{.title = Path(job_.output_text()).filename().string()};
    bool used_float16 = false;
    MultiviewResult result;
    std::vector<Shape> psf_shapes;
    const auto count = std::ssize(all.sets);
    std::vector<std::vector<double>> gains_by_channel(all.output.size('C'));  // of the first whole time point
    std::vector<std::vector<double>> backgrounds_by_channel(gains_by_channel.size());
    std::future<void> writing;
    for (std::int64_t index = 0; index < count; ++index) {
      const io::VolumeIndex volume{.time = index / all.output.size('C'),
                                   .channel = index % all.output.size('C')};
      const Execution execution = with_room_for(all.sets[index], all, count > 1);
      const Views views = load(all.sets[index], all.box);
      wavefold::MultiviewOptions method = options_.method;
      method.prepare_psf = false;
      if (all.sets[index].front().affine) method.defects = Defects::none;  // raw views have been mended
      std::vector<double>& gains = gains_by_channel[volume.channel];
      std::vector<double>& backgrounds = backgrounds_by_channel[volume.channel];
      if (gains.size() == views.voxels.size()) {
        method.gains = gains;
        method.evens_grounds = method.backgrounds.empty() && std::ranges::max(backgrounds) > 0;
      }
      const auto blanks = std::ranges::count_if(views_of(views.voxels), is_blank);
      if (count > 1 && blanks == std::ssize(views.voxels)) {
        job_.warn(formatted("all views of time point {}, channel {} are blank, and so is its result",
                            volume.time, volume.channel));
        result.image = to_host(views.voxels.front());
      } else {
        result = deconvolve_multiview(
            views_of(views.voxels), views_of(views.psfs), views_of(views.weights), method, execution,
            [&](int done, int total) {
              job_.show("deconvolving", (static_cast<double>(index) + static_cast<double>(done) / total) /
                                            static_cast<double>(count));
            });
      }
      used_float16 = used_float16 || result.used_float16;
      if (gains.empty() && (blanks == 0 || volume.time + 1 == all.output.size('T')))
        std::tie(gains, backgrounds) = std::tie(result.gains, result.backgrounds);
      if (writing.valid()) writing.get();
      writing = std::async(std::launch::async,
                           [this, volume, image = result.image] { output_.write(volume, image); });
      if (job_.plots() && volume.time == 0 && volume.channel < kMostChannelsDrawn)
        figure.rows.push_back(panels(views, result.image, all.output, volume.channel));
      for (std::size_t view = 0; index == 0 && view < views.psfs.size(); ++view)
        psf_shapes.push_back(views.psfs[view].shape());
    }
    writing.get();

    Json report{{"input", json_of(inputs)}};
    report.update(output_.commit());
    job_.plot(figure);
    report.update(json_of(result.info));
    report.update({{"origin", all.box.origin},
                   {"views", psf_shapes.size()},
                   {"psf_shapes", psf_shapes},
                   {"psf_prepared", all.psf_changes.is_prepared},
                   {"psf_resampled", all.psf_changes.is_resampled},
                   {"precision", precision_text(used_float16)},
                   {"osem", result.osem},
                   {"background", of_channels(backgrounds_by_channel)},
                   {"gains", of_channels(gains_by_channel)}});
    return job_.finish(report, formatted("{}, from {}", summary_of(job_, all.output, result.info),
                                         counted(std::ssize(psf_shapes), "view")));
  }

 private:
  /// The job's execution, with the views and results counted. Throws if they alone are over the limit.
  [[nodiscard]] Execution with_room_for(const std::vector<ViewFile>& set, const ViewSets& all,
                                        bool keeps_last_result) const {
    std::int64_t per_voxel = (keeps_last_result ? 8 : 4) + (options_.start.empty() ? 0 : 4);
    std::set<int> angles;
    std::int64_t passing = 0;  // a raw view, and its registered copy if that is then fused into another
    const std::int64_t voxels = element_count(all.box.shape);
    for (const ViewFile& view : set) {
      const io::ImageInfo& info = view.reader->info();
      const std::int64_t stored =
          size_of(info.dtype) + (view.weights ? size_of(view.weights->info().dtype) : 0);
      const bool is_new = angles.insert(view.angle).second;
      if (is_new) per_voxel += view.affine ? 8 : stored;
      if (view.affine)
        passing = std::max(passing, stored * element_count(info.volume_shape()) + (is_new ? 0 : 8 * voxels));
    }
    Execution execution = job_.execution;
    execution.memory_in_use = element_count({per_voxel, voxels});
    const std::int64_t peak =
        execution.memory_in_use + std::max<std::int64_t>(passing - 4 * voxels, 0);  // no result yet
    const std::string job =
        formatted("holding {} of {}{}", counted(std::ssize(angles), "view"), shape_text(all.box.shape),
                  peak > execution.memory_in_use ? " and a raw one" : " and the result");
    require_within_limit(execution.memory_limit, static_cast<double>(peak), job);
    require_memory(Device::cpu(), static_cast<double>(peak), job);
    return execution;
  }

  Views load(const std::vector<ViewFile>& set, const Box& box) {
    Views views;
    std::map<int, std::size_t> by_angle;
    for (const ViewFile& file : set) {
      Array raw = file.reader->read(file.volume, job_.execution.threads);
      Array psf = psf_of(file, raw);
      if (!file.affine) {
        views.voxels.push_back(raw);
        views.psfs.push_back(psf);
        if (!file.weights) continue;
        const io::ImageInfo& info = file.weights->info();
        views.weights.push_back(
            file.weights->read({.time = info.size('T') > 1 ? file.volume.time : 0,
                                .channel = info.size('C') > 1 ? file.volume.channel : 0}));
        continue;
      }
      const RegisteredView view = with_context(file.name, [&] {
        if (options_.method.defects == Defects::automatic)
          mend(raw, find_hot_pixels(raw, "the view", unit_psf(psf), resolve_threads(job_.execution.threads),
                                    warning_about(file.name)));
        psf = psf::transform(psf, *file.affine);
        return register_view(raw, *file.affine, box, options_.blending, job_.execution.threads,
                             warning_about(file.name),
                             deconvolution::registration_device(job_.execution, raw, box));
      });
      if (const auto [known, is_new] = by_angle.try_emplace(file.angle, views.voxels.size()); is_new) {
        views.voxels.push_back(view.voxels);
        views.weights.push_back(view.weights);
        views.psfs.push_back(psf);
      } else {
        fuse_into({views.voxels[known->second], views.weights[known->second]}, view, job_.execution.threads);
        views.psfs[known->second] = sum_of(views.psfs[known->second], psf);
      }
    }
    return views;
  }

  WarningCallback warning_about(const std::string& subject) {
    return [this, subject](const std::string& message) { job_.warn(formatted("{}: {}", subject, message)); };
  }

  /// On the view's own grid.
  Array psf_of(const ViewFile& file, const Array& raw) {
    return with_context(file.psf ? file.psf->name : file.beads.string(), [&] {
      Array own = file.psf ? file.psf->taps
                           : psf::from_beads(raw, read_beads(job_, file.beads), bead_patch(options_.model),
                                             warning_about(file.beads));
      (void)unit_psf(own);
      return own;
    });
  }

  static std::vector<Panel> panels(const Views& views, const Array& result, const io::ImageInfo& info,
                                   std::int64_t channel) {
    const std::string label = info.size('C') > 1 ? formatted(", {}", channel_label(info, channel)) : "";
    std::vector<Panel> row;
    for (std::size_t view = 0; view < std::min<std::size_t>(views.voxels.size(), 2); ++view) {
      row.push_back({formatted("View {}{}", view, label), Projection(views.voxels[view]), info.voxel_size});
    }
    row.push_back({formatted("Deconvolved from {}{}", counted(std::ssize(views.voxels), "view"), label),
                   Projection(result), info.voxel_size});
    return row;
  }

  MultiviewOptions options_;
  Job job_;
  OutputStack output_;
};

}  // namespace

Report multiview(const std::vector<Input>& views, const MultiviewOptions& options, const Execution& execution,
                 const StageCallback& progress) {
  return Multiview(options, execution, progress).run(views);
}

}  // namespace wavefold::workflows
