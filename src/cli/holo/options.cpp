#include "cli/holo/options.hpp"

#include <algorithm>
#include <iomanip>
#include <numbers>

namespace wavefold::cli {
namespace {

constexpr double kRadiansPerDegree = std::numbers::pi / 180;

Box region_from(std::string_view text) {
  const std::vector<std::string_view> axes = words_of(text, ",");
  Box box;
  for (const std::string_view axis : axes) {
    const std::vector<std::string_view> ends = words_of(axis, ":");
    require(axes.size() == 2 && ends.size() == 2, "Y0:Y1,X0:X1 is needed, as in 10:90,20:100, not \"", text,
            "\"");
    box.origin.push_back(index_from(ends[0]));
    box.shape.push_back(index_from(ends[1]) - box.origin.back());
  }
  return box;
}

}  // namespace

RowCol<double> row_col_from(std::string_view text) {
  const std::vector<double> parts = list_of(number_from)(text);
  require(parts.size() == 2, "Y,X is needed, not \"", text, "\"");
  return {parts[0], parts[1]};
}

void declare_propagation(Arguments& arguments, holography::Propagation& propagation, bool& given,
                         bool with_model) {
  const auto of = [&given](const auto& choices) {
    return noting(given, [&choices](std::string_view name) { return choices.parse(name); });
  };
  if (with_model)
    arguments.option("--model", "NAME", holography::kModels.list() + "; by default the first",
                     propagation.model, of(holography::kModels));
  arguments.option("--padding", "NAME", holography::kPaddings.list() + "; by default the first",
                   propagation.padding, of(holography::kPaddings));
  arguments.option("--band-limit", "yes|no",
                   "Drops the frequencies that would alias; by default if it is padded",
                   propagation.band_limit, noting(given, answer_from));
}

void declare_search(Arguments& arguments, std::optional<holography::Interval>& interval,
                    holography::FocusOptions& focus, bool& given) {
  arguments.option("--interval", "LOW,HIGH",
                   "Of depths, as in 5um,30um; by default as far as the field can be propagated", interval,
                   interval_from);
  arguments.option("--extreme", "NAME", "max, or min as for clear cells with gradient or tamura",
                   focus.extreme,
                   noting(given, [](std::string_view name) { return holography::kExtremes.parse(name); }));
  arguments.option("--roi", "Y0:Y1,X0:X1", "The pixels that are scored", focus.roi,
                   noting(given, region_from));
  arguments.option("--samples", "N", "Of the scan, whose best is then refined; by default 41", focus.samples,
                   noting(given, count_from));
}

void RecordingOptions::declare(Arguments& arguments) {
  arguments.heading("The recording");
  arguments.add("--geometry", "NAME",
                "auto, off_axis, in_line, phase_shift (the frames are steps) or field (taken as it is)",
                [this](const std::string& name) {
                  has_steps_ = name == "phase_shift" || name == "phase-shift";
                  if (!has_steps_) geometry_ = holography::kGeometries.parse(name);
                });
  arguments.add(
      "--background", "FILE", "Frames with no object, whose mean divides; it may be repeated",
      [this](const std::string& text) { background_paths_.push_back(path_from(text)); },
      Arguments::Count::repeated);
  arguments.option("--dark", "FILE", "Frames with no light, whose mean is subtracted", dark_path_, path_from);
  arguments.flag("--phase-only", "Divides by the background's phase alone, as suits a speckled one",
                 phase_only_);
  arguments.option("--carrier", "FY,FX", "In cycles per pixel; by default it is found", sideband_.carrier,
                   row_col_from);
  arguments.flag("--conjugate",
                 "Takes the other sideband or sense of the steps, which negates the phase and the depth",
                 sideband_.conjugate);
  arguments.option("--radius", "NUMBER",
                   "Of the sideband, in cycles per pixel; by default a third of the carrier",
                   sideband_.radius, positive_from);
  arguments.flag("--soft", "Blurs the sideband's edge", sideband_.soft);
  arguments.flag("--crop", "Keeps only as many pixels as the sideband needs, which is far quicker",
                 sideband_.crop);
  arguments.option("--shifts", "DEGREES,...", "Of phase steps; by default they are even", shifts_,
                   list_of([](std::string_view text) { return number_from(text) * kRadiansPerDegree; }));
  arguments.flag("--estimate-shifts", "Finds them from the fringes", estimates_shifts_);
}

Array RecordingOptions::read_together(HoloInput& input, const std::vector<Path>& paths) {
  std::vector<Array> stacks;
  Shape shape{0, input.plane_shape()[0], input.plane_shape()[1]};
  for (const Path& path : paths) {
    shape[0] += stacks.emplace_back(input.read_other(path)).shape()[0];
    if (stacks.back().dtype() != stacks[0].dtype())
      io::fail(path, "it has ", name_of(stacks.back().dtype()), ", but ", paths[0].string(), " has ",
               name_of(stacks[0].dtype()));
  }
  Array all(shape, stacks[0].dtype());
  auto* next = all.data<std::byte>();
  for (const Array& stack : stacks)
    next = std::copy_n(stack.data<std::byte>(), stack.size() * size_of(stack.dtype()), next);
  return all;
}

void RecordingOptions::settle(HoloInput& input, const Job& job, holography::ReconstructOptions& options) {
  input.require_one_channel();
  if (!background_paths_.empty()) background_ = read_together(input, background_paths_);
  if (!dark_path_.empty()) dark_ = input.read_other(dark_path_);
  if (has_steps_ || estimates_shifts_ || !shifts_.empty()) {
    require_usage(geometry_ == holography::Geometry::automatic,
                  "--shifts and --estimate-shifts need the geometry phase_shift");
    const Array frames = input.read(0, input.count());
    if (estimates_shifts_) shifts_ = holography::estimate_shifts(frames, shifts_, 30, job.execution);
    if (shifts_.empty()) {
      for (int k = 0; k < input.count(); ++k)
        shifts_.push_back(360 * kRadiansPerDegree * k / static_cast<double>(input.count()));
    }
    if (std::exchange(sideband_.conjugate, false))
      std::ranges::transform(shifts_, shifts_.begin(), std::negate{});
    stepped_ = holography::phase_shift(frames, shifts_, job.execution);
    if (background_)
      background_ = about("the background",
                          [&] { return holography::phase_shift(*background_, shifts_, job.execution); });
    dark_.reset();  // what the steps share drops out
  }
  options.geometry = geometry_;
  options.sideband = sideband_;
  options.background = {background_, dark_, phase_only_};
}

bool RecordingOptions::is_given() const {
  return geometry_ != holography::Geometry::automatic || has_steps_ || !shifts_.empty() ||
         estimates_shifts_ || sideband_.is_described() || !background_paths_.empty() || !dark_path_.empty() ||
         phase_only_;
}

Array RecordingOptions::read(const HoloInput& input, std::int64_t first, std::int64_t count) const {
  return stepped_ ? stepped_->reshaped({1, stepped_->shape()[0], stepped_->shape()[1]})
                  : input.read(first, count);
}

Json RecordingOptions::json() const {
  Json report = Json::object();
  if (stepped_) report["geometry"] = "phase_shift";
  for (const double shift : shifts_) report["shifts"].push_back(shift / kRadiansPerDegree);
  return report;
}

Json json_of(const holography::Focus& focus) {
  return {
      {"depth", focus.depth}, {"at_end", focus.at_end}, {"depths", focus.depths}, {"scores", focus.scores}};
}

Json json_of(holography::Geometry geometry, const std::optional<RowCol<double>>& carrier) {
  return {{"geometry", holography::kGeometries.name(geometry)},
          {"carrier", carrier ? Json{carrier->row, carrier->col} : Json()}};
}

std::string geometry_text(holography::Geometry geometry, const std::optional<RowCol<double>>& carrier) {
  if (!carrier) return geometry == holography::Geometry::in_line ? "\ngeometry  in line" : "";
  return concat("\ngeometry  off axis, with a carrier of ", std::fixed, std::setprecision(4), carrier->row,
                ", ", carrier->col, " cycles per pixel");
}

Json json_of(const holography::Setting& setting) {
  Json report = json_of(setting.geometry, setting.carrier);
  report["device"] = setting.device.name();
  report.update(json_of(setting.focus));
  return report;
}

std::string setting_text(const holography::Setting& setting) {
  const holography::Focus& focus = setting.focus;
  std::string text = concat("depth     ", length_text(focus.depth));
  if (!focus.depths.empty())
    text += concat(focus.at_end ? ", at the end of" : ", from", " a search from ",
                   length_text(focus.depths.front()), " to ", length_text(focus.depths.back()));
  return text + geometry_text(setting.geometry, setting.carrier);
}

}  // namespace wavefold::cli
