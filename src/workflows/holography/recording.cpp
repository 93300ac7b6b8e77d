#include "workflows/holography/recording.hpp"

#include <algorithm>
#include <numbers>

namespace wavefold::workflows::holo {
namespace {

constexpr double kRadiansPerDegree = std::numbers::pi / 180;

Array read_together(HoloInput& input, const std::vector<Input>& images) {
  std::vector<Array> stacks;
  Shape shape{0, input.plane_shape()[0], input.plane_shape()[1]};
  for (const Input& image : images) {
    shape[0] += stacks.emplace_back(input.read_other(image)).shape()[0];
    if (stacks.back().dtype() != stacks[0].dtype()) {
      io::fail(image.name(), "it has {}, but {} has {}", name_of(stacks.back().dtype()), images[0].name(),
               name_of(stacks[0].dtype()));
    }
  }
  Array all(shape, stacks[0].dtype());
  auto* next = all.data<std::byte>();
  for (const Array& stack : stacks)
    next = std::copy_n(stack.data<std::byte>(), stack.size() * size_of(stack.dtype()), next);
  return all;
}

}  // namespace

Recording::Recording(const Job& job, HoloInput& input, const RecordingOptions& options,
                     holography::ReconstructOptions& method)
    : input_(input) {
  input.require_one_channel();
  if (!options.background.empty())
    method.background.frames = background_ = read_together(input, options.background);
  if (!options.dark.empty()) method.background.dark = dark_ = input.read_other(options.dark);
  if (options.phase_shift || options.estimate_shifts || !options.shifts.empty())
    join_steps(job, options, method);
}

void Recording::join_steps(const Job& job, const RecordingOptions& options,
                           holography::ReconstructOptions& method) {
  require_usage(method.geometry == holography::Geometry::automatic,
                "`shifts` and `estimate_shifts` need the geometry phase_shift");
  const Array frames = input_.read(0, input_.count());
  for (const double degrees : options.shifts) shifts_.push_back(degrees * kRadiansPerDegree);
  if (options.estimate_shifts) shifts_ = holography::estimate_shifts(frames, shifts_, 30, job.execution);
  if (shifts_.empty()) {
    for (int k = 0; k < input_.count(); ++k)
      shifts_.push_back(360 * kRadiansPerDegree * k / static_cast<double>(input_.count()));
  }
  if (std::exchange(method.sideband.conjugate, {}) == true)
    std::ranges::transform(shifts_, shifts_.begin(), std::negate{});
  stepped_ = holography::phase_shift(frames, shifts_, job.execution);
  if (auto& background = method.background.frames) {
    background = background_ = with_context(
        "the background", [&] { return holography::phase_shift(*background, shifts_, job.execution); });
  }
  method.background.dark.reset();  // what the steps share drops out
}

Array Recording::read(std::int64_t first, std::int64_t count) const {
  return stepped_ ? stepped_->reshaped({1, stepped_->shape()[0], stepped_->shape()[1]})
                  : input_.read(first, count);
}

Json Recording::json() const {
  Json report = Json::object();
  if (stepped_) report["geometry"] = "phase_shift";
  for (const double shift : shifts_) report["shifts"].push_back(shift / kRadiansPerDegree);
  return report;
}

Json recording_json(const holography::Setting& setting) {
  return {{"geometry", holography::kGeometries.name(setting.geometry)},
          {"carrier", workflows::json_of(setting.carrier)},
          {"aberration", setting.aberration ? Json(*setting.aberration) : Json()},
          {"conjugate", setting.conjugate},
          {"mosaic", setting.has_mosaic}};
}

std::string recording_text(const holography::Setting& setting) {
  std::string text = setting.geometry == holography::Geometry::in_line ? "\ngeometry  in line" : "";
  if (setting.carrier && setting.aberration) {
    text = formatted("\ngeometry  off axis, with a carrier of {:.4f}, {:.4f} cycles per pixel{}",
                     setting.carrier->row, setting.carrier->col,
                     setting.conjugate ? ", which is the conjugate sideband" : "");
    const auto [y, x, yy, xy, xx] = *setting.aberration;
    text += yy == 0 && xx == 0
                ? "\nwave      plane"
                : formatted("\nwave      curved, by {:.3g} y² {:+.3g} xy {:+.3g} x² rad, which is taken out",
                            yy, xy, xx);
  }
  return setting.has_mosaic ? text + "\nsensor    its 2x2 mosaic is evened out" : text;
}

Json json_of(const holography::Setting& setting) {
  Json report = recording_json(setting);
  const holography::Focus& focus = setting.focus;
  report.update({{"device", setting.device.name()},
                 {"depth", focus.depth},
                 {"focus_verdict", holography::kVerdicts.name(focus.verdict)},
                 {"at_end", focus.at_end},
                 {"depths", focus.depths},
                 {"scores", focus.scores}});
  return report;
}

std::string setting_text(const holography::Setting& setting) {
  const holography::Focus& focus = setting.focus;
  const std::string verdict = focus.verdict == holography::Verdict::none
                                  ? "no focus was found"
                                  : holography::kVerdicts.name(focus.verdict);
  return formatted("depth     {} ({}){}", length_text(focus.depth), verdict,
                   focus.at_end ? ", at the end of the search" : "") +
         recording_text(setting);
}

std::string search_name(const holography::FocusOptions& options) {
  if (options.metric != holography::Metric::automatic) return holography::kMetrics.name(options.metric);
  return options.is_scan() ? "tog" : "";
}

}  // namespace wavefold::workflows::holo
