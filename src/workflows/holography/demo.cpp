// Cells out of focus, as an off-axis microscope's 8-bit camera would record them.

#include "workflows/demo.hpp"

#include <algorithm>
#include <complex>
#include <numbers>
#include <random>

#include "io/pictures.hpp"
#include "workflows/holography/output.hpp"
#include "workflows/holography/plot.hpp"
#include "workflows/holography/recording.hpp"

namespace wavefold::workflows {
namespace {

constexpr Pair kSensor{512, 640};
constexpr holography::Optics kMicroscope{.pitch = {0.2, 0.2}, .wavelength = 0.633};
constexpr double kTrueDepth = 30;

/// In radians: domes with a denser nucleus and some granules.
Array cell_phases(std::mt19937& random) {
  struct Dome {
    RowCol<double> center;
    double radius;
    double height;
  };
  std::vector<Dome> domes;
  std::uniform_real_distribution<double> within(-0.5, 0.5);
  for (const Dome cell : {Dome{{190, 200}, 75, 6}, Dome{{320, 420}, 90, 8}, Dome{{150, 450}, 50, 4},
                          Dome{{370, 190}, 55, 4.5}}) {
    const auto near = [&](double spread) {
      return cell.center + RowCol<double>{within(random), within(random)} * (spread * cell.radius);
    };
    domes.insert(domes.end(), {cell, {near(0.4), 0.35 * cell.radius, 1.5}});
    for (int granule = 0; granule < 9; ++granule) domes.push_back({near(1.1), 7, 1.2});
  }
  Array phases({kSensor.row, kSensor.col});
  for (int i = 0; i < phases.size(); ++i) {
    phases.data()[i] = 0;
    for (const Dome& dome : domes) {
      const RowCol<double> offset =
          (Pair{i / kSensor.col, i % kSensor.col}.as<double>() - dome.center) / dome.radius;
      const double rest = std::max(0.0, 1 - offset.row * offset.row - offset.col * offset.col);
      phases.data()[i] += static_cast<float>(dome.height * rest * std::sqrt(rest));
    }
  }
  return phases;
}

/// The reference wave is tilted, and a little curved, which the background frame takes out.
Array recorded(const Array& field, std::mt19937& random) {
  constexpr double kPhotonsPerCount = 40;
  Array frame(field.shape(), DType::uint8);
  std::normal_distribution<double> noise;
  for (int i = 0; i < frame.size(); ++i) {
    const auto [y, x] = Pair{i / kSensor.col, i % kSensor.col}.as<double>();
    const double turns = 0.27 * y + 0.23 * x + 3e-6 * std::pow(std::hypot(y - 256, x - 320), 2);
    const double counts = 24 * std::norm(std::complex<double>(field.data<std::complex<float>>()[i]) +
                                         std::polar(1.2, 2 * std::numbers::pi * turns));
    frame.data<std::uint8_t>()[i] = static_cast<std::uint8_t>(
        std::min(255.0, std::round(std::abs(counts + std::sqrt(counts / kPhotonsPerCount) * noise(random)))));
  }
  return frame;
}

/// An in-line frame of opaque discs, 5 pixels wide and 10 to 30 micrometres before the sensor.
Array particles_frame(std::mt19937& random, const Execution& execution) {
  constexpr int kParticles = 12;
  const Shape shape{kSensor.row, kSensor.col};
  std::vector<std::complex<float>> wave(element_count(shape), 1);
  std::uniform_real_distribution<double> share(0.1, 0.9);
  for (int particle = 0; particle < kParticles; ++particle) {
    const RowCol<double> center{share(random) * kSensor.row, share(random) * kSensor.col};
    const Array disc(shape);
    for (int i = 0; i < disc.size(); ++i) {
      const RowCol<double> offset = Pair{i / kSensor.col, i % kSensor.col}.as<double>() - center;
      disc.data()[i] = offset.row * offset.row + offset.col * offset.col < 2.5 * 2.5 ? -0.9F : 0;
    }
    const Array scattered = holography::propagate(
        disc, 7.5 + 25 * share(random), {kMicroscope.pitch * 2.0, kMicroscope.wavelength}, {}, execution);
    std::ranges::transform(wave, std::span(scattered.data<std::complex<float>>(), wave.size()), wave.begin(),
                           std::plus{});
  }
  Array frame(shape, DType::uint8);
  std::ranges::transform(wave, frame.data<std::uint8_t>(), [](std::complex<float> value) {
    return static_cast<std::uint8_t>(std::min(255.0F, 128 * std::norm(value) + 0.5F));
  });
  return frame;
}

}  // namespace

Report hologram_demo(Job& job) {
  using namespace holo;
  start_demo(job, "hologram.svg");
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): the demo is repeatable
  const Array truth = cell_phases(random);
  const Array object(truth.shape(), DType::complex64);
  auto* waves = object.data<std::complex<float>>();
  std::fill_n(waves, object.size(), 1);
  const Array background = recorded(object, random);
  std::transform(truth.data(), truth.data() + truth.size(), waves,
                 [](float phase) { return std::polar(std::exp(-0.05F * phase), phase); });
  const Array frame =
      recorded(holography::propagate(object, kTrueDepth, kMicroscope, {}, job.execution), random);

  const auto start = Clock::now();
  const holography::ReconstructOptions options{
      .optics = kMicroscope, .background = {background}, .flatten = holography::FlattenOptions{}};
  holography::Reconstructor plan(frame, options, job.execution);
  const holography::Reconstruction result = plan.run(frame);
  const double seconds = seconds_since(start);
  double squares = 0;
  for (std::int64_t i = 0; i < truth.size(); ++i)
    squares += std::pow(result.phase.data()[i] - truth.data()[i], 2);
  const double error = std::sqrt(squares / static_cast<double>(truth.size()));

  HoloOutput field(job, job.output / "field.ohc",
                   {truth.shape(), "YX", DType::complex64, kMicroscope.pitch, {kMicroscope.wavelength}});
  field.write(0, holography::demodulate(frame, {}, options.background, job.execution));
  if (job.plots()) {
    for (const auto& [name, picture] : {std::pair{"frame.png", frame},
                                        {"background.png", background},
                                        {"particles.png", particles_frame(random, job.execution)}}) {
      const auto* pixels = picture.data<std::uint8_t>();
      TextOutput(job, job.output / name)
          .write(io::encode_picture(io::PictureFormat::png, {pixels, pixels + picture.size()}, kSensor.row,
                                    kSensor.col));
    }
    HoloFigure figure{"Synthetic cells, from one off-axis frame",
                      result.amplitude,
                      result.phase,
                      false,
                      kMicroscope.pitch,
                      plan.setting().focus,
                      search_name(options.focus)};
    figure.add_spectrum(frame, plan.setting());
    job.plot(figure.svg());
  }
  field.commit();
  Json report = holo::json_of(plan.setting());
  report.update({{"output", job.output.string()},
                 {"true_depth", kTrueDepth},
                 {"phase_error", error},
                 {"seconds", seconds}});
  return job.finish(
      report, formatted("Cells {} out of focus were recorded off axis on {} pixels of 8 bits.\n{}\n\nerror   "
                        " {:.2g} rad RMS in the unwrapped phase\ntime     {}{}",
                        length_text(kTrueDepth), shape_text(truth.shape()), setting_text(plan.setting()),
                        error, duration_text(seconds), demo_files_text(job)));
}

}  // namespace wavefold::workflows
