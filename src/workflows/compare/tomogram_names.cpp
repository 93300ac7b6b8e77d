#include "workflows/compare/tomogram_names.hpp"

#include <algorithm>

#include "wavefold/cryo_files.hpp"

namespace wavefold::workflows {

TomogramNames::TomogramNames(const std::vector<Input>& tomograms, const std::vector<std::string>& given)
    : tomograms_(tomograms), given_(given) {
  require_usage(given.empty() || given.size() == tomograms.size(), "`tomogram_name` has {}, but there {} {}",
                counted(std::ssize(given), "name"), tomograms.size() == 1 ? "is" : "are",
                counted(std::ssize(tomograms), "tomogram"));
}

std::string TomogramNames::plain(std::size_t index) const {
  return given_.empty() ? io::stem_under_gzip(tomograms_[index].name()) : given_[index];
}

std::string TomogramNames::series(std::size_t index) const { return io::series_name(plain(index)); }

// From the whole path down to a name after any prefix.
int TomogramNames::likeness(std::size_t index, const std::string& name) const {
  const std::string path = absolute(tomograms_[index].name()).lexically_normal();
  if (given_.empty() && path.ends_with("/" + Path(name).lexically_normal().relative_path().string()))
    return 4;
  if (plain(index) == name || plain(index) == io::stem_under_gzip(name)) return 3;
  if (series(index) == io::series_name(name)) return 2;
  return plain(index).ends_with("_" + name) ? 1 : 0;
}

std::size_t TomogramNames::find(Job& job, const Path& table, std::size_t particle, const std::string& name,
                                bool is_alone) const {
  std::vector<int> likenesses(tomograms_.size());
  for (std::size_t index = 0; index < tomograms_.size(); ++index) likenesses[index] = likeness(index, name);
  const auto best = std::ranges::max_element(likenesses);
  const std::size_t found = best - likenesses.begin();
  if (*best > 0) {
    if (const auto rival = std::find(best + 1, likenesses.end(), *best); rival != likenesses.end())
      io::fail(table, "particle {} is in \"{}\", which may be {} or {}", particle, name,
               tomograms_[found].name(), tomograms_[rival - likenesses.begin()].name());
    return found;
  }
  if (tomograms_.size() > 1 || !is_alone)
    io::fail(table,
             "particle {} is in \"{}\", but no `tomogram` has that name; `tomogram_name` gives each its name "
             "in the rows",
             particle, name);
  if (name.empty()) return 0;
  if (!given_.empty() || io::is_other_series(name, series(0)))
    io::fail(table,
             "its picks are of the series \"{}\", but {} is of \"{}\"; if they belong together, give "
             "`tomogram_name=\"{}\"`",
             name, tomograms_[0].name(), series(0), io::series_name(name));
  job.warn(formatted("{}: its picks are of \"{}\", and are taken to lie in {}", table, name,
                     tomograms_[0].name()));
  return 0;
}

}  // namespace wavefold::workflows
