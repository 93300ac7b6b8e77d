// libFuzzer's entry. WAVEFOLD_FUZZ_TARGET names the parser, which gets its input as a file in the current
// folder. It may succeed, or throw an error that names a file; anything else is a finding.

#include <tiffio.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

#include "compare/poses.hpp"
#include "core/numbers.hpp"
#include "io/bigstitcher.hpp"
#include "io/geo/sources.hpp"
#include "io/literals.hpp"
#include "io/number_table.hpp"
#include "wavefold/cryo_files.hpp"
#include "wavefold/hologram_files.hpp"
#include "wavefold/io.hpp"
#include "wavefold/options.hpp"
#include "workflows/compare/pose_table.hpp"
#include "workflows/selection.hpp"

namespace wavefold::fuzz {
namespace {

using io::Path;

void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

template <class Refusal = FileError, class Work>
void allow_refusal(const Work& work) {
  try {
    work();
  } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch)
  }
}

Path saved(const Path& path, std::string_view bytes) {
  std::filesystem::remove(path);  // ext4 flushes a file that is overwritten
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

/// The first corner of the first volume, and the last of the last.
void read_corners(const Path& path) {
  const auto reader = io::open(path);
  const io::ImageInfo& info = reader->info();
  Box box = Box::whole(info.volume_shape());
  for (std::int64_t& size : box.shape) size = std::min<std::int64_t>(size, 9);
  expect(reader->read({}, box, 1).shape() == box.shape, "a box has the shape that was asked for");
  std::ranges::transform(info.volume_shape(), box.shape, box.origin.begin(), std::minus{});
  expect(reader->read({info.size('T') - 1, info.size('C') - 1}, box, 1).dtype() == info.dtype,
         "a box has the file's type");
}

auto image_named(const char* name) {
  return [name](std::string_view bytes) { read_corners(saved(name, bytes)); };
}

/// Sound pages under any description. The first byte gives their number and their samples.
void described_tiff(std::string_view bytes) {
  if (bytes.empty()) return;
  const unsigned layout = static_cast<unsigned char>(bytes[0]);
  const int samples = layout / 8 % 2 == 0 ? 1 : 3;
  const int planes = layout / 16 % 2 == 0 ? 1 : samples;
  std::array<std::uint16_t, 60> pixels{};
  std::filesystem::remove("input.tif");
  TIFF* tiff = TIFFOpen("input.tif", "w");
  TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, std::string(bytes.substr(1)).c_str());
  for (unsigned page = 0; page <= layout % 8; ++page) {
    for (const auto& [tag, value] :
         {std::pair{TIFFTAG_IMAGELENGTH, 4},
          {TIFFTAG_IMAGEWIDTH, 5},
          {TIFFTAG_BITSPERSAMPLE, 16},
          {TIFFTAG_SAMPLESPERPIXEL, samples},
          {TIFFTAG_PHOTOMETRIC, samples == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB},
          {TIFFTAG_PLANARCONFIG, planes == 1 ? 1 : 2}})
      TIFFSetField(tiff, tag, value);
    for (int plane = 0; plane < planes; ++plane)
      TIFFWriteEncodedStrip(tiff, plane, pixels.data(), 40 * samples / planes);
    TIFFWriteDirectory(tiff);
  }
  TIFFClose(tiff);
  read_corners("input.tif");
}

/// Each line names one plane of a folder.
void tiff_folder(std::string_view names) {
  std::filesystem::remove_all("input");
  std::filesystem::create_directory("input");
  if (!std::filesystem::exists("input.tif")) described_tiff(std::string(1, '\0'));
  for (const std::string_view name : words_of(names, std::string_view("\n/\0", 3))) {
    const Path plane = formatted("input/{}.tif", name.substr(0, 200));
    if (!exists(plane)) std::filesystem::create_hard_link("input.tif", plane);
  }
  read_corners("input");
}

void openholo(std::string_view xml) {
  const io::OpenholoConfig config(saved("input.xml", xml));
  allow_refusal([&] { expect(config.focal_lengths().size() == 3, "there are three colours"); });
  allow_refusal([&] { expect(config.pitch({4, 5}).row >= 0, "a pitch is not negative"); });
  for (const char* part : {"input_re.bin", "input_im.bin"}) saved(part, std::string(160, '\0'));
  expect(io::read_hologram("input_re.bin", {.config = config}).field.size() == 20, "a pair is read whole");
}

void star(std::string_view text) {
  const std::vector<io::StarBlock> blocks = io::read_star(saved("input.star", text));
  allow_refusal<ArgumentError>([&] {  // not every text can be quoted
    const auto again = io::read_star(saved("again.star", io::star_text(blocks)));
    expect(std::ranges::equal(blocks, again, {}, &io::StarBlock::rows, &io::StarBlock::rows),
           "a table that is written reads back");
  });
}

void poses(std::string_view text) {
  const workflows::PoseTable table(saved("input.star", text));
  for (std::size_t row = 0; row < table.size(); ++row) {
    expect(table.coordinate_size(row).value_or(1) > 0, "a pixel size is positive");
    compare::require_rotation(table.rotation(row));
  }
}

void tilts(std::string_view text) {
  saved("series.star", "data_a loop_ _rlnTomoYTilt\n-3\n3\n");
  const io::TiltFile file = io::read_tilts(saved("input.txt", text), "TS_01");
  expect(!file.angles.empty(), "a series has images");
  for (const auto* list : {&file.angles, &file.dose, &file.defocus}) {
    expect(list->empty() || list->size() == file.angles.size(), "each image has its value");
    expect(std::ranges::all_of(*list, [](double value) { return std::isfinite(value); }),
           "values are finite");
  }
  io::series_name(std::string(text));
}

void atoms(std::string_view text) {
  if (io::is_atomic_model(saved("input.pdb", text)))
    expect(!io::read_atomic_model("input.pdb").atoms.empty(), "a model has atoms");
}

void numbers(std::string_view text) {
  allow_refusal(
      [&] { expect(!io::parse_matrices(std::string(text), "input.txt").empty(), "a list has numbers"); });
  for (const auto& position : io::read_positions(saved("input.txt", text), {{{"z"}, {"slice", 1}}, {{"y"}}}))
    expect(position.size() == 2, "a position has every axis");
}

void bigstitcher(std::string_view xml) {
  expect(!io::read_bigstitcher(saved("input.xml", xml)).views.empty(), "a project has views");
  if (!std::filesystem::exists("input.tif")) described_tiff(std::string(1, '\0'));
  read_corners("input.xml");
}

void vrt(std::string_view xml) {
  if (!std::filesystem::exists("input.tif")) described_tiff(std::string(1, '\0'));
  saved("input.raw", std::string(80, '\0'));
  for (const Path& file : io::geo::files_of_raster(saved("input.vrt", xml)).all)
    expect(exists(file), "every file behind a VRT is local");
}

void values(std::string_view text) {
  using namespace kinds;
  for (const Kind& kind : {kAnswer, kCount, kNumber, kLength, kAngstroms, kBytes, kDays, kShape, kVoxelSize})
    allow_refusal<ArgumentError>([&] { kind.check(kind.read(Value::of(text))); });
  allow_refusal<ArgumentError>([&] { Device::parse(text); });
  allow_refusal<ArgumentError>([&] { io::sizes_in(text); });
  allow_refusal<ArgumentError>([&] {
    for (const std::int64_t time : workflows::chosen_times({.times = {std::string(text)}}, 5, "input"))
      expect(time >= 0 && time < 5, "a chosen time point exists");
  });
  if (const auto number = number_in(text))
    expect(number_in(exact_text(*number)) == number, "a number that is written reads back");
  const auto as_it_is = [](std::string_view /*keyword*/, std::string_view /*value*/) { return std::nullopt; };
  expect(respell_keywords(text, as_it_is) == text, "a message without known keywords stays as it is");
}

const std::function<void(std::string_view)>& chosen_target() {
  static const std::map<std::string, std::function<void(std::string_view)>> targets{
      {"npy", image_named("input.npy")},
      {"mrc", image_named("input.mrc")},
      {"em", image_named("input.em")},
      {"gzip", image_named("input.map.gz")},
      {"ohc", image_named("input.ohc")},
      {"holo", image_named("input.holo")},
      {"cine", image_named("input.cine")},
      {"picture", image_named("input.png")},
      {"tiff", image_named("input.tif")},
      {"imagej", described_tiff},
      {"ome", described_tiff},
      {"tifffile", described_tiff},
      {"folder", tiff_folder},
      {"openholo", openholo},
      {"star", star},
      {"poses", poses},
      {"tilts", tilts},
      {"atoms", atoms},
      {"numbers", numbers},
      {"bigstitcher", bigstitcher},
      {"vrt", vrt},
      {"values", values}};
  const char* name = std::getenv("WAVEFOLD_FUZZ_TARGET");
  const auto target = targets.find(name == nullptr ? "" : name);
  expect(target != targets.end(), "WAVEFOLD_FUZZ_TARGET names a target");
  return target->second;
}

}  // namespace
}  // namespace wavefold::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace wavefold::fuzz;
  static const auto& target = chosen_target();
  allow_refusal([&] { target({bytes, size}); });
  return 0;
}
