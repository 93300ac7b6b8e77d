#pragma once

// The workflows that belong to no field.

#include "wavefold/workflows/input.hpp"
#include "wavefold/workflows/report.hpp"

namespace wavefold::workflows {

/// Lists the CPU and the GPUs that can be used.
Report devices();

struct InfoOptions {
  ImageOptions image{};
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, InfoOptions& options);

/// Describes an image, with its least, greatest and mean finite value.
Report info(const Input& image, const InfoOptions& options = {}, const Execution& execution = {},
            const StageCallback& progress = {});

enum class Demo : std::uint8_t { deconvolve, offsets, fsc, hologram };

struct DemoOptions {
  Demo name = Demo::deconvolve;
  Path output{};  ///< A folder; by default wavefold-demo, where an earlier demo is replaced.
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, DemoOptions& options);

/// Runs a job on synthetic data with a known answer, and writes its files and a picture.
Report demo(const DemoOptions& options = {}, const Execution& execution = {},
            const StageCallback& progress = {});

}  // namespace wavefold::workflows
