#include "workflows/offsets/products.hpp"

#include <cmath>

#include "core/elements.hpp"
#include "offsets/pair_text.hpp"
#include "workflows/offsets/bands.hpp"

namespace wavefold::workflows {
namespace {

using offsets::Match;

/// Cells are centred on the windows. Without a map, x and y are the reference's columns and rows.
io::Georeference place_of_grid(const OffsetResult& result) {
  const RowCol<double> step = result.options.grid.skip.as<double>();
  const Match& first = result.field.matches.front();
  const RowCol<double> corner = (first.center() - result.options.window / 2).as<double>() +
                                (result.options.window.as<double>() - step) / 2;
  io::Georeference place = result.georeference.value_or(io::Georeference{});
  for (auto& point : place.control_points) {
    point.row = (point.row - corner.row) / step.row;
    point.column = (point.column - corner.col) / step.col;
  }
  for (double* t : {place.transform.data(), place.transform.data() + 3}) {
    t[0] += corner.col * t[1] + corner.row * t[2];
    t[1] *= step.col;
    t[2] *= step.row;
  }
  return place;
}

std::vector<std::pair<std::string, std::string>> grid_notes(const OffsetResult& result) {
  const auto text = [](Pair pair) { return formatted("{},{}", pair.row, pair.col); };
  const offsets::Options& options = result.options;
  const offsets::Settings& settings = result.field.settings;
  const Pair center = result.field.matches.front().center();
  std::vector<std::pair<std::string, std::string>> notes{
      {"software", formatted("wavefold {}", version())},
      {"estimator", offsets::kEstimators.name(options.estimator)},
      {"deramp", offsets::kDeramps.name(settings.deramp)},
      {"window", text(options.window)},
      {"search", text(options.search)}};
  if (settings.prefilter != offsets::Prefilter::none)
    notes.emplace_back("prefilter", formatted("{} {}", offsets::kPrefilters.name(settings.prefilter),
                                              settings.prefilter_width));
  if (options.deform > 0) notes.emplace_back("deform", std::to_string(options.deform));
  if (settings.stable)
    notes.emplace_back("stable_shift",
                       formatted("{},{}", settings.stable->shift.row, settings.stable->shift.col));
  if (result.velocities) notes.emplace_back("time_span_days", formatted("{}", result.velocities->days()));
  if (!result.is_regular()) return notes;
  notes.insert(notes.end(), {{"first_corner", text(center - options.window / 2)},
                             {"first_center", text(center)},
                             {"skip", text(options.grid.skip)}});
  return notes;
}

/// The value under each window's centre, or NaN outside the image.
std::vector<double> sample_centers(const io::Reader& reader, std::int64_t band, const offsets::Field& field) {
  const Shape shape = reader.info().volume_shape();
  std::vector<double> values;
  Array row;
  for (std::int64_t held = -1; const Match& match : field.matches) {
    const auto [y, x] = match.center();
    double& value = values.emplace_back(reader.info().dtype == DType::uint8 ? 0 : NAN);
    if (y < 0 || x < 0 || y >= shape[0] || x >= shape[1]) continue;
    if (std::exchange(held, y) != y) row = reader.read({.channel = band}, {{y, 0}, {1, shape[1]}});
    with_element_type(row.dtype(), [&, column = x]<class T>(std::type_identity<T>) {
      value = static_cast<std::conditional_t<std::is_arithmetic_v<T>, double, float>>(row.data<T>()[column]);
    });
  }
  return values;
}

}  // namespace

OffsetFiles::OffsetFiles(Job& job, const Path& name, const OffsetResult& result, bool merges_gross)
    : result_(result) {
  if (name.empty()) return;
  const bool is_isce = io::BandFile::format_of(name) == io::BandFile::Format::isce;
  const bool with_gross = merges_gross || !is_isce;
  const auto content = [with_gross](std::vector<io::Band> bands) {
    const char* sign =
        with_gross ? "secondary = reference + offset" : "secondary = reference + gross + offset";
    return [image = io::BandImage{.shape = {}, .bands = std::move(bands), .notes = {{"sign", sign}}}] {
      return image;
    };
  };
  const std::string base =
      lowercase(name.extension().string()) == ".bip" ? Path(name).replace_extension() : name;
  std::vector<io::Band> all;
  for (const auto& [suffix, bands] :
       groups_of(result, with_gross, is_isce && result.options.estimator == offsets::Estimator::ampcor)) {
    if (is_isce) add(job, base + suffix + ".bip", content(bands));
    all.insert(all.end(), bands.begin(), bands.end());
  }
  if (!is_isce) {
    add(job, name, content(all));
    return;
  }
  for (const auto& [suffix, first_band] : {std::pair{"_center", "center_row"},
                                           {"_window", "window_row"},
                                           {"_filtered", "filtered_row"},
                                           {"_outliers", "outlier"},
                                           {"_velocity", "velocity_"},
                                           {"_velocity_error", "velocity_"}}) {
    const std::string path = base + suffix + ".bip";
    if (std::ranges::count(paths_, path) > 0 || job.outputs.is_input(path)) continue;
    const bool is_ours = io::BandFile::starts_with_band(path, first_band);
    for (const Path& file : io::BandFile::paths_of(path)) {
      if (file == path || (is_ours && job.outputs.overwrite))
        job.outputs.retire(file, [is_ours] { return is_ours; });
    }
  }
}

void OffsetFiles::add(Job& job, const Path& path, Content content) {
  files_.emplace_back(job.outputs, path, result_.is_regular() ? result_.georeference : std::nullopt);
  contents_.push_back(std::move(content));
  paths_.push_back(path);
}

void OffsetFiles::add_geometry(Job& job, const Path& full, const Path& sampled, const Shape& reference) {
  const std::size_t before = files_.size();
  for (const std::string name : {"lat", "lon", "los", "hgt", "z", "shadowMask", "waterMask"}) {
    const auto exists = [&](const char* end) { return std::filesystem::exists(full / (name + end)); };
    const bool is_full = exists(".rdr.full") || exists(".rdr.full.vrt");
    if (!is_full && !exists(".rdr") && !exists(".rdr.vrt")) continue;
    const std::shared_ptr reader = job.open(full / (name + (is_full ? ".rdr.full" : ".rdr")));
    const io::ImageInfo& info = reader->info();
    if (info.volume_shape() != reference) {
      job.warn(formatted("{} is left out: it is {}, but the reference is {}", reader->name(),
                         shape_text(info.volume_shape()), shape_text(reference)));
      continue;
    }
    io::make_folder(sampled);
    add(job, sampled / (name + ".rdr"), [this, reader, name] {
      const DType dtype = reader->info().dtype;
      io::BandImage image{.shape = {},
                          .dtype = dtype == DType::uint8 || dtype == DType::float64 ? dtype : DType::float32};
      for (std::int64_t band = 0; band < reader->info().size('C'); ++band) {
        image.bands.push_back(
            {name, "", [values = sample_centers(*reader, band, result_.field)](std::int64_t cell) {
               return values[cell];
             }});
      }
      return image;
    });
  }
  if (files_.size() == before)
    io::fail(full, "it has no geometry file of the reference's size, such as lat.rdr.full");
}

void OffsetFiles::write() {
  const auto notes = grid_notes(result_);
  for (std::size_t i = 0; i < files_.size(); ++i) {
    io::BandImage image = contents_[i]();
    image.shape = result_.field.shape;
    image.notes.insert(image.notes.end(), notes.begin(), notes.end());
    if (result_.is_regular()) image.georeference = place_of_grid(result_);
    files_[i].write(image);
  }
}

void keep_bands(Job& job, const OffsetResult& result) {
  const Pair shape = result.field.shape;
  for (const BandGroup& group : groups_of(result, true, false)) {
    for (const io::Band& band : group.bands) job.keep(band.name, io::values_of(band, shape));
  }
  const Array totals({shape.row, shape.col, 2});
  std::ranges::copy(result.field.totals(), totals.data<offsets::Offset>());
  job.keep("result", totals);
}

}  // namespace wavefold::workflows
