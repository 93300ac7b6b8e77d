#include "offsets/resampling.hpp"

#include "blocks/resources.hpp"
#include "core/text.hpp"
#include "offsets/checks.hpp"
#include "offsets/fill.hpp"
#include "offsets/preparer.hpp"

namespace wavefold::offsets {

Source resampled(const Image& image, Pair size, MotionFinder find_motion, double stretch, bool keeps_phase,
                 const Execution& execution) {
  check_image(image, "the secondary");
  const blocks::Resources resources(resolve_device_for(execution, device_of(image.samples)));
  const blocks::WorkerConfig config = resources.best_config();
  const Part part{image};
  const double room = resources.room_on(Device::cpu()) / 2;
  const FillValues fill = fill_of(
      image, image.may_have_fill ? FillTally::of_whole(part, resources.threads(), room) : FillTally{});
  const auto find = [&](Region /*region*/) -> const Part& { return part; };
  // Each pass adds a variance of 1/2, and a pixel's own footprint has one of about 1/5.
  const int passes = static_cast<int>(std::clamp(0.4 * (stretch * stretch - 1), 0.0, 60.0));
  const Treatment treatment{
      .traits = Traits::of(find, part.held().end, fill, {.carrier = part.is_complex(), .stray_fill = true},
                           resources.threads()),
      .is_complex = part.is_complex(),
      .antialias = part.is_complex() ? 0 : passes};
  require(!keeps_phase || treatment.traits.carrier.drift == 0,
          "the secondary's carrier drifts, as in TOPS bursts, so its phase between samples depends on whole "
          "cycles that the samples do not show; deramp it first, or resample its magnitudes");
  const double pixels =
      std::min(room, 64e6) / (Preparer::bytes_per_pixel(part, treatment, true) * (1 + stretch * stretch));
  const int side = std::max(static_cast<int>(std::sqrt(pixels)), 2 * Warp::kTile);

  Shape shape = shape_of(image.samples);
  shape.end()[-2] = size.row;
  shape.back() = size.col;
  const DType dtype = part.is_complex() ? DType::complex64 : DType::float32;
  return {.shape = shape, .dtype = dtype, .read = [=, find_motion = std::move(find_motion)](const Box& box) {
            const Region wanted = Region::of(box);
            const Array all({part.layers(), wanted.size().row, wanted.size().col}, dtype);
            const auto queue = engine::make_queue(config.device, config.threads);
            Preparer preparer(*queue);
            const int rows = std::min(wanted.size().row, side);
            for (const Region piece : wanted.cut({rows, side * std::min(side / rows, 4)})) {
              CancelScope::poll();
              const Array values = preparer.read(part, piece, treatment, find_motion(piece).get());
              const Pair corner = piece.first - wanted.first;
              copy_values(values, ArrayView(all).part({{0, corner.row, corner.col}, values.shape()}));
            }
            if (box.shape.size() == 2 || box.shape[0] == part.layers()) return all.reshaped(box.shape);
            return copy_to(ArrayView(all).part({{box.origin[0], 0, 0}, box.shape}), Device::cpu());
          }};
}

std::shared_ptr<const MotionField> motion_of(const Field& field) {
  require(field.skip.has_value(), "resampling needs a regular grid, but the field has {} scattered `centers`",
          field.matches.size());
  std::vector<Offset> offsets(field.matches.size());
  std::ranges::transform(field.matches, offsets.begin(), [&](const Match& match) {
    const Offset total = match.total() + field.origin_shift.as<float>();
    return match.estimate.status == Status::matched && std::isfinite(total.row + total.col) ? total
                                                                                            : kNoOffset;
  });
  require(std::ranges::any_of(offsets, [](Offset one) { return !std::isnan(one.row); }),
          "resampling needs a valid window, but none of the field's {} is", offsets.size());
  return std::make_shared<const MotionField>(
      MotionField::of_grid(smooth_field(std::move(offsets), field.shape), field.shape,
                           field.matches.front().middle(), field.skip.value_or(Pair{})));
}

Source resampled(const Image& secondary, const Field& field, const Execution& execution) {
  return resampled(
      secondary, field.reference_size, [motion = motion_of(field)](Region /*region*/) { return motion; }, 1,
      true, execution);
}

}  // namespace wavefold::offsets
