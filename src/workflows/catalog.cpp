#include <algorithm>

#include "core/text.hpp"
#include "wavefold/workflows.hpp"
#include "workflows/cluster_call.hpp"

namespace wavefold::workflows {
namespace {

struct Positional {
  std::string name;
  std::string_view placeholder;
  std::string help;
};

/// How a job is cut up, which decides the options of its execution.
enum class Parts : std::uint8_t { on_the_cpu, none, slabs, strips, blocks };

void declare_execution(Call& call, Parts parts) {
  OptionTable rows = OptionTable::of(call.execution);
  if (parts < Parts::strips) {
    rows["device"].kind = kinds::kText;
    rows["device"].help = "Where the job runs: cpu, cuda, cuda:N, or auto, which is a GPU if one works";
    rows["device"].checked_by([](const Value& name) { Device::parse(name.spelling()); });
  }
  call.table.heading("Where it runs");
  for (const auto& [name, least] : {std::pair{"device", Parts::none},
                                    {"threads", Parts::on_the_cpu},
                                    {"memory_limit", Parts::slabs},
                                    {"gpu_memory_limit", Parts::strips},
                                    {"block", Parts::blocks}}) {
    if (parts >= least) call.table.add(rows[name]);
  }
}

void declare_input(OptionTable& table, const Positional& row, Input& input) {
  table.add(row.name, input, kinds::kImage.shown_as(row.placeholder), row.help).positional().required();
}

void declare_input(OptionTable& table, const Positional& row, std::vector<Input>& inputs) {
  table.add(row.name, inputs, kinds::kImages.shown_as(row.placeholder), row.help)
      .positional()
      .required()
      .several();
}

/// Gives the call a place for each argument of `workflow` before the execution: its inputs, then its options.
template <class... Parameters>
void prepare(Call& call, Report (*workflow)(const Parameters&...), const std::vector<Positional>& inputs,
             std::optional<Parts> parts) {
  constexpr std::size_t kInputs = sizeof...(Parameters) - 3;
  const auto arguments = std::make_shared<std::tuple<Parameters...>>();
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (declare_input(call.table, inputs[Index], std::get<Index>(*arguments)), ...);
  }(std::make_index_sequence<kInputs>());
  declare(call.table, std::get<kInputs>(*arguments));
  if (parts) declare_execution(call, *parts);
  constexpr bool kMayBeShared = requires { std::get<kInputs>(*arguments).role; };
  if (kMayBeShared) declare_scheduler(call);
  call.run = [&call, workflow, arguments](const StageCallback& progress) {
    call.table.check();
    auto own = *arguments;
    if constexpr (kMayBeShared) std::get<kInputs>(own).role = role_of(call);
    std::get<Execution>(own) = call.execution;
    std::get<StageCallback>(own) = progress;
    return std::apply(workflow, own);
  };
}

Positional image_input() { return {"image", "IMAGE", "The image: a file, or a folder of TIFF planes"}; }

Positional particles_input() {
  return {"particles", "PARTICLES",
          "The particles: volumes or stacks of them, or one STAR file with rlnImageName or with picks"};
}

Positional frames_input() {
  return {"frames", "FILE",
          "The frames: one image with all of them, one image for each, a .cine or .holo stream, - for "
          "standard input, or Openholo's .ohc, NAME_re.bmp or NAME_re.bin"};
}

constexpr std::array kEntries{
    Entry{"demo", "Run a job on synthetic data with a known answer, and write its files",
          [](Call& call) { prepare(call, demo, {}, Parts::none); }},
    Entry{"devices", "List the CPU and the GPUs that can be used",
          [](Call& call) { call.run = [](const StageCallback& /*progress*/) { return devices(); }; }},
    Entry{"info", "Describe an image file", [](Call& call) { prepare(call, info, {image_input()}, {}); }},
    Entry{"psf", "Compute a model PSF, or clean up a measured one",
          [](Call& call) { prepare(call, psf, {}, Parts::on_the_cpu); }},
    Entry{"convolve", "Convolve every channel and time point of an image with a kernel",
          [](Call& call) { prepare(call, convolve, {image_input()}, Parts::blocks); }},
    Entry{"deconvolve", "Deconvolve every channel and time point of an image by Richardson-Lucy",
          [](Call& call) { prepare(call, deconvolve, {image_input()}, Parts::blocks); }},
    Entry{"multiview", "Deconvolve several views of one specimen into one image",
          [](Call& call) {
            prepare(call, multiview,
                    {{"views", "VIEWS", "The views: one image for each, or a BigStitcher XML project"}},
                    Parts::blocks);
          }},
    Entry{"deskew", "Undo the shear of a stage-scanned light-sheet stack",
          [](Call& call) { prepare(call, deskew, {image_input()}, Parts::slabs); }},
    Entry{"offsets", "Measure where each window of one image has moved in another, with error bars",
          [](Call& call) {
            prepare(
                call, offsets,
                {{"reference", "REF", "The reference image: ISCE, VRT, ENVI, GeoTIFF, HDF5, TIFF or .npy"},
                 {"secondary", "SEC", "The secondary image, in which the reference's windows are sought"}},
                Parts::strips);
          }},
    Entry{"compare", "Score how alike two maps are; higher is better",
          [](Call& call) {
            prepare(call, compare,
                    {{"a", "A", "The first map or image"},
                     {"b", "B", "The second map or image, of the same shape"}},
                    Parts::none);
          }},
    Entry{"fsc", "Find the resolution of two half maps, and sharpen their mean",
          [](Call& call) {
            prepare(call, fsc,
                    {{"half1", "HALF1", "The first half map"},
                     {"half2", "HALF2", "The second half map, or a model's map"}},
                    Parts::none);
          }},
    Entry{"align", "Find the poses that take a reference onto subtomograms",
          [](Call& call) { prepare(call, align, {particles_input()}, Parts::none); }},
    Entry{"average", "Average subtomograms in their poses, allowing for the missing wedge",
          [](Call& call) { prepare(call, average, {particles_input()}, Parts::none); }},
    Entry{"match", "Find the copies of a template in a tomogram",
          [](Call& call) {
            prepare(call, match,
                    {{"tomogram", "TOMOGRAM", "The tomogram, which may be of any size, or several"}},
                    Parts::blocks);
          }},
    Entry{"holo reconstruct", "Go from recorded frames to the focused amplitude and the unwrapped phase",
          [](Call& call) { prepare(call, holo::reconstruct, {frames_input()}, Parts::none); }},
    Entry{"holo focus", "Find the depth of a hologram's object",
          [](Call& call) { prepare(call, holo::focus, {frames_input()}, Parts::none); }},
    Entry{"holo particles", "Find small particles in three dimensions, in in-line frames",
          [](Call& call) { prepare(call, holo::particles, {frames_input()}, Parts::none); }},
    Entry{"holo propagate", "Carry a field to other planes",
          [](Call& call) { prepare(call, holo::propagate, {frames_input()}, Parts::none); }},
    Entry{"holo convert", "Change a hologram's format, or take one step with it",
          [](Call& call) { prepare(call, holo::convert, {frames_input()}, Parts::none); }},
};

}  // namespace

void Call::prepare(const Entry& entry) {
  name = entry.name;
  entry.prepare(*this);
}

std::span<const Entry> catalog() { return kEntries; }

const Entry& find_workflow(std::string_view name) {
  const auto* entry = std::ranges::find(kEntries, name, &Entry::name);
  require_usage(entry != kEntries.end(), "there is no workflow \"{}\"", name);
  return *entry;
}

}  // namespace wavefold::workflows
