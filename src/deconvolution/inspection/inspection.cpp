#include "deconvolution/inspection/inspection.hpp"

#include <map>

#include "core/text.hpp"
#include "deconvolution/checks.hpp"

namespace wavefold::deconvolution {
namespace {

/// The largest value is a ceiling if voxels pile up there.
bool piles_up(const Tally::Totals& totals) {
  const auto& [first, second, third, fourth] = totals.highest;
  return totals.has_many_values() && first.voxels >= 8 &&
         first.voxels > 2 * (second.voxels + third.voxels + fourth.voxels);
}

/// Pieces with whole rows if possible, and enough overlap to see a neighbour's fill.
BlockGrid pieces_within(const Shape& shape, double voxels) {
  constexpr std::int64_t kLeastSide = 48;
  Shape piece = shape;
  while (static_cast<double>(element_count(piece)) > voxels) {
    const auto last = piece.end() - 1;
    auto longest = std::max_element(piece.begin(), last);
    if (longest == last || *longest <= kLeastSide) longest = last;
    if (*longest <= kLeastSide) break;
    *longest = std::max(kLeastSide, (*longest + 1) / 2);
  }
  return BlockGrid::tiles(shape, piece, engine::shape_of({2, 6, 6}, shape.size()));
}

}  // namespace

Rules Rules::of(const Evidence& evidence, const Kernel& psf, const DeconvolveOptions& options) {
  Rules rules{.finds_defects = options.defects == Defects::automatic,
              .fill = FillRule::of(evidence.fill),
              .outliers = {.spread = OutlierRule::spread_of(psf)},
              .saturation = static_cast<float>(options.saturation.value_or(INFINITY))};
  if (const double lit = evidence.excesses.total();
      lit > 0 && rules.outliers.spread >= OutlierRule::kLeastSpread)
    rules.outliers.least_excess = 3 * evidence.excesses.below_largest(0.01 * lit);
  return rules;
}

Extent brick_of(Extent volume) {
  const auto within = [&](Extent brick) {
    return per_axis([](int side, int size) { return std::min(side, size); }, brick, volume);
  };
  // A thin volume gets wider bricks, so that they hold as many voxels to score.
  int side = 64;
  while (voxel_count(within({32, side, side})) <= 1 << 15 && side < std::max(volume.y, volume.x)) side *= 2;
  return within({32, side, side});
}

void Tally::Totals::add(Level level) {
  const auto place = std::ranges::find_if(highest, [&](Level own) { return own.value <= level.value; });
  if (place == highest.end()) return;
  if (place->value != level.value) {
    std::shift_right(place, highest.end(), 1);
    *place = {.value = level.value};
  }
  place->voxels += level.voxels;
}

void Tally::Totals::add(const Totals& other) {
  for (const auto count :
       {&Totals::masked, &Totals::filled, &Totals::outliers, &Totals::saturated, &Totals::sampled})
    this->*count += other.*count;
  negative_sum += other.negative_sum;
  for (const Level level : other.highest) add(level);
  negatives.add(other.negatives);
  values |= other.values;
}

void Tally::add(const Tally& other) {
  totals.add(other.totals);
  bricks.insert(bricks.end(), other.bricks.begin(), other.bricks.end());
}

void require_levels(const Levels& levels, const DeconvolveOptions& options) {
  const double largest = levels.peak - levels.lift;
  require(options.background == 0 || options.background < largest || levels.mean >= (1 - 1e-6) * levels.peak,
          "`background` is {}, but no voxel is above {}", options.background, largest);
  for (const auto& [name, value] :
       {std::pair{"floor", options.floor.value_or(0)}, {"background", options.background}}) {
    require(value <= 1e18 * (levels.mean > 0 ? levels.mean : 1),
            "`{}` is {}, which is beyond what float32 can hold beside the image's mean of {}", name, value,
            levels.mean);
  }
}

Findings Findings::of(const Tally& tally, const Rules& rules, const DeconvolveOptions& options) {
  const Tally::Totals& totals = tally.totals;
  double voxels = 0;
  double sum = 0;
  double squares = 0;
  for (const Tally::Brick& brick : tally.bricks) {
    voxels += brick.voxels;
    sum += brick.sum;
    squares += brick.squares;
  }
  require(voxels > 0, "{}",
          totals.masked > 0 ? "`mask` leaves no voxel; it must be non-zero where the image was measured"
                            : "the image holds nothing but fill");
  // Clipping the negative half of the noise would turn it into light.
  const double lift =
      rules.finds_defects ? totals.negatives.below_largest(1e-3 * static_cast<double>(totals.sampled)) : 0;
  const bool is_found = rules.finds_defects && !options.saturation && piles_up(totals);
  const double deviation = std::sqrt(std::max(squares - sum * sum / voxels, 0.0) / voxels);
  const Findings findings{
      .rules = rules,
      .levels = {.mean = std::max({sum / voxels + lift, (sum - totals.negative_sum) / voxels, 0.0}),
                 .peak = std::max(totals.highest[0].value + lift, 0.0),
                 .lift = lift,
                 .ceiling = is_found ? totals.highest[0].value : rules.saturation,
                 .is_on_offset = rules.finds_defects && sum / voxels - options.background > 15 * deviation},
      .defects = {.zero_fill = totals.filled,
                  .outliers = totals.outliers,
                  .saturated = is_found ? totals.highest[0].voxels : totals.saturated,
                  .lift = lift},
      .has_gaps = totals.masked + totals.filled > 0};
  require_levels(findings.levels, options);
  return findings;
}

Inspection Inspection::of(const Tally& tally, const Rules& rules, const DeconvolveOptions& options) {
  Inspection inspection{.findings = Findings::of(tally, rules, options), .energies = {}};
  std::vector<Tally::Brick> bricks(std::ranges::max(tally.bricks, {}, &Tally::Brick::index).index + 1);
  for (const auto& [index, voxels, sum, squares] : tally.bricks) {
    bricks[index].voxels += voxels;
    bricks[index].sum += sum;
    bricks[index].squares += squares;
  }
  for (const Tally::Brick& brick : bricks)
    inspection.energies.push_back(
        std::max(brick.squares - brick.sum * brick.sum / std::max(brick.voxels, 1.0), 0.0));
  return inspection;
}

Inspection Inspection::of(const Piece& whole, const Kernel& psf, const DeconvolveOptions& options,
                          int threads) {
  std::optional<Zeros> zeros;
  const Rules rules = Rules::of(Evidence::of(whole, options, threads, &zeros), psf, options);
  const Marked marked = mark(whole, rules, threads, std::move(zeros));
  Inspection inspection = of(marked.tally, rules, options);
  inspection.marks = marked.marks;
  return inspection;
}

Inspection Inspection::of(const MaskedSource& volume, const Kernel& psf, const DeconvolveOptions& options,
                          const blocks::Resources& resources) {
  const double room = resources.room_on(Device::cpu()) / 2;
  const int threads = resources.threads();
  const auto voxel_bytes = size_of(volume.image.dtype) + (volume.mask ? size_of(volume.mask->dtype) : 0) + 2;
  const BlockGrid pieces =
      pieces_within(volume.image.shape, std::min(room / static_cast<double>(voxel_bytes), 0x1p28));
  Evidence evidence;
  Rules rules = Rules::of(evidence, psf, options);
  Tally tally;
  const auto look_first = [&](const Piece& piece) {
    evidence.add(Evidence::of(piece, options, threads));
    rules = Rules::of(evidence, psf, options);
  };
  for (std::int64_t index = 0; pieces.size() > 1 && rules.finds_defects && index < pieces.size(); ++index)
    volume.read(pieces[index], look_first);
  for (std::int64_t index = 0; index < pieces.size(); ++index) {
    volume.read(pieces[index], [&](const Piece& piece) {
      if (pieces.size() == 1) look_first(piece);
      tally.add(mark(piece, rules, threads).tally);
    });
  }
  return of(tally, rules, options);
}

void warn_of_defects(const FoundDefects& defects, const WarningCallback& warning) {
  const auto tell = [&](bool is_found, const std::string& message) {
    if (is_found) warn(warning, message + std::string(kDefectsHint));
  };
  tell(defects.zero_fill > 0,
       formatted("fill where there is no data is left out: {}", counted(defects.zero_fill, "voxel")));
  tell(defects.outliers > 0,
       formatted("hot pixels and cosmic rays are left out: {}", counted(defects.outliers, "voxel")));
  tell(defects.saturated > 0, formatted("saturation is taken to mean at least that bright: {}",
                                        counted(defects.saturated, "voxel")));
  tell(defects.lift > 0,
       formatted("the data and the background are lifted by {:.3g}, so that negative noise is not clipped",
                 defects.lift));
}

}  // namespace wavefold::deconvolution
