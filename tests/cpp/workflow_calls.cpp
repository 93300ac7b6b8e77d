// Calls one workflow through its C++ structs, and prints its report: wavefold_workflow_calls NAME DEVICE.
// tests/python/test_workflows.py gives the other fronts the same jobs, on the demos' files in ../in.

#include <iostream>
#include <map>

#include "wavefold/workflows.hpp"

namespace {

namespace wf = wavefold;
namespace flow = wavefold::workflows;
using Calls = std::map<std::string, std::function<flow::Report(const wf::Execution&)>>;

wf::compare::Filter wedge() { return {.tilt_range = wf::compare::TiltRange{-60, 60}}; }

Calls general_calls() {
  return {{"demo", [](auto& on) { return flow::demo({.name = flow::Demo::offsets}, on); }},
          {"devices", [](auto&) { return flow::devices(); }},
          {"info", [](auto&) { return flow::info("../in/blurred.tif"); }},
          {"offsets", [](auto& on) {
             return flow::offsets("../in/reference.npy", "../in/secondary.npy",
                                  {.output = "out", .method = {.grid = {.skip = {96, 96}}, .snr_box = 15}},
                                  on);
           }}};
}

Calls deconvolution_calls() {
  return {
      {"psf",
       [](auto&) {
         return flow::psf({.output = "out.tif",
                           .voxel_size = {0.3, 0.13, 0.13},
                           .model = {.optics = {.na = 1.2, .immersion_index = 1.33}, .wavelengths = {0.52}}});
       }},
      {"convolve",
       [](auto& on) {
         return flow::convolve("../in/truth.tif", {.kernel = {"../in/psf.tif"}, .output = "out.tif"}, on);
       }},
      {"deconvolve",
       [](auto& on) {
         return flow::deconvolve(
             "../in/blurred.tif",
             {.psf = {"../in/psf.tif"}, .output = "out.ome.tif", .method = {.iterations = 4}}, on);
       }},
      {"multiview",
       [](auto& on) {
         return flow::multiview(
             {"../in/blurred.tif", "../in/truth.tif"},
             {.psfs = {"../in/psf.tif", "../in/psf.tif"}, .output = "out.npy", .method = {.iterations = 2}},
             on);
       }},
      {"deskew", [](auto& on) {
         return flow::deskew("../in/blurred.tif", {.output = "out.tif", .skew = {.angle = 30, .step = 0.3}},
                             on);
       }}};
}

Calls compare_calls() {
  const flow::PickOptions picks{.tomograms = {"../in/tomogram.mrc"}};
  return {{"compare", [](auto& on) { return flow::compare("../in/half1.mrc", "../in/half2.mrc", {}, on); }},
          {"fsc",
           [](auto& on) {
             return flow::fsc("../in/half1.mrc", "../in/half2.mrc", {.auto_mask = true, .sharpen = "out.mrc"},
                              on);
           }},
          {"align",
           [picks](auto& on) {
             return flow::align({"../in/picks.star"},
                                {.reference = "../in/template.mrc",
                                 .output = "out.star",
                                 .picks = picks,
                                 .method = {.filter = wedge(), .refine = false, .max_angle = 15}},
                                on);
           }},
          {"average",
           [picks](auto& on) {
             return flow::average({"../in/picks.star"}, {.output = "out.mrc", .picks = picks, .box = {32}},
                                  on);
           }},
          {"match", [](auto& on) {
             return flow::match(
                 {"../in/tomogram.mrc"},
                 {.particle = "../in/template.mrc",
                  .output = "out.star",
                  .method = {.step = 60, .filter = wedge(), .picking = {.cutoff = 0.1, .limit = 3}}},
                 on);
           }}};
}

Calls holography_calls() {
  return {{"holo reconstruct",
           [](auto& on) {
             return flow::holo::reconstruct({"../in/frame.png"},
                                            {.output = "out.npy",
                                             .method = {.optics = {.pitch = {0.2, 0.2}, .wavelength = 0.633}},
                                             .recording = {.background = {"../in/background.png"}}},
                                            on);
           }},
          {"holo focus",
           [](auto& on) {
             return flow::holo::focus({"../in/field.ohc"},
                                      {.method = {.interval = wf::holography::Interval{10, 100}}}, on);
           }},
          {"holo particles",
           [](auto& on) {
             return flow::holo::particles({"../in/particles.png"},
                                          {.output = "out.csv",
                                           .interval = wf::holography::Interval{5, 35},
                                           .optics = {.pitch = {0.4, 0.4}, .wavelength = 0.633}},
                                          on);
           }},
          {"holo propagate",
           [](auto& on) {
             return flow::holo::propagate({"../in/field.ohc"}, {.output = "out.npy", .depth = {40}}, on);
           }},
          {"holo convert", [](auto& on) {
             return flow::holo::convert({"../in/field.ohc"},
                                        {.output = "out.npy", .to = flow::holo::Conversion::fft}, on);
           }}};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  Calls calls;
  for (const auto field : {general_calls, deconvolution_calls, compare_calls, holography_calls})
    calls.merge(field());
  std::cout << calls.at(words.at(1))({.device = wf::Device::parse(words.at(2))}).json() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
