#include "engine/queue.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "core/elements.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "engine/cpu/natural_passes.hpp"
#include "engine/cpu/passes.hpp"
#include "engine/cpu/teams.hpp"

namespace wavefold::engine::cpu {
namespace {

NaturalPasses natural_passes_of([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx512) return natural_passes_for<Isa::avx512>();
  if (isa == Isa::avx2) return natural_passes_for<Isa::avx2>();
#endif
  return natural_passes_for<Isa::baseline>();
}

class CpuQueue final : public Queue {
 public:
  CpuQueue(int threads, double workspace_bytes)
      : threads_(threads), teams_(*this, threads, workspace_bytes) {}

  [[nodiscard]] Device device() const override { return Device::cpu(); }
  void wait() override {}
  void write(void* to, const ArrayView& from) override { copy_rows(from, static_cast<std::byte*>(to)); }
  void read_bytes(void* to, const void* from, std::int64_t bytes) override { std::memcpy(to, from, bytes); }

  std::vector<float> download_sorted(const float* first, int count) override {
    std::vector<float> values(first, first + count);
    std::ranges::sort(values);
    return values;
  }

  void inverse(Batch batch, Complex<float>* spectra, float* volumes) override {
    const Line<float>& line = line_of(batch.extent.x);
    along_z(batch, true, spectra);
    across_planes(batch, true, spectra, [&](std::int64_t row, int count, void* scratch) {
      passes_.rows_inverse(line, spectra + row * (line.length / 2 + 1), volumes + row * line.length, count,
                           scratch);
    });
  }

 private:
  static constexpr std::int64_t kVoxelsPerTask = 1 << 15;
  static constexpr int kStripRows = 32;  // loaded at a time, and transformed while they are in the cache

  /// Rows are counted through the batch.
  template <class Value>
  void load_rows(const AnyLoop& load, Batch batch, std::int64_t row, std::int64_t count,
                 Value* values) const {
    const std::int64_t per_item = std::int64_t{batch.extent.z} * batch.extent.y;
    for (const std::int64_t end = row + count; row < end; row += count, values += count * batch.extent.x) {
      count = std::min(end - row, per_item - row % per_item);
      load.code.on(isa_)(load.body, {batch, static_cast<int>(row / per_item), row % per_item, count}, values);
    }
  }

  bool run_forward(const RealTransform& job) override {
    const Batch batch = job.batch;
    Complex<float>* const spectra = job.spectra;
    const Line<float>& line = line_of(batch.extent.x);
    const std::int64_t strip_at = natural_scratch(line) * 2 * lanes_of(isa_);
    scratch_floats_ = std::max(scratch_floats_, strip_at + std::int64_t{kStripRows} * line.length);
    across_planes(batch, false, spectra, [&](std::int64_t first, int count, void* scratch) {
      float* const strip = static_cast<float*>(scratch) + strip_at;
      for (std::int64_t row = first; row < first + count; row += kStripRows) {
        const auto rows = static_cast<int>(std::min<std::int64_t>(kStripRows, first + count - row));
        if (job.load) load_rows(job.load, batch, row, rows, strip);
        passes_.rows_forward(line, job.load ? strip : job.volumes + row * line.length,
                             spectra + row * (line.length / 2 + 1), rows, scratch);
      }
    });
    along_z(batch, false, spectra);
    return false;
  }

  Parts run_transform(const PlaneTransform& job) override {
    job.is_double ? transform_planes<double>(job) : transform_planes<float>(job);
    return job.finish ? launch(job.finish, job.finished(), job.state_bytes) : Parts{};
  }

  template <class Real>
  void transform_planes(const PlaneTransform& job) {
    const auto& [items, extent] = job.batch;
    const bool inverse = job.sign == Sign::inverse;
    auto* const planes = static_cast<Complex<Real>*>(job.planes);
    const Line<Real>& across = line_of<Real>(extent.x);
    const Line<Real>& down = line_of<Real>(extent.y);
    share_runs(job.batch, std::int64_t{items} * extent.y, [&](std::int64_t first, int count, void* scratch) {
      for (std::int64_t row = first; row < first + count; row += kStripRows) {
        const auto rows = static_cast<int>(std::min<std::int64_t>(kStripRows, first + count - row));
        if (job.hooks.load) load_rows(job.hooks.load, job.batch, row, rows, planes + row * extent.x);
        if constexpr (std::is_same_v<Real, float>) {
          passes_.rows(across, inverse, planes + row * extent.x, rows, scratch);
        } else {
          passes_.double_lines(across, inverse, planes + row * extent.x, 1, extent.x, rows, scratch);
        }
      }
    });
    const auto columns = [&](int first, int count) {
      down_columns(job.batch, down, inverse, planes + first, items, extent.x, count);
    };
    if (const double reach = job.hooks.band * extent.x + 2; 2 * reach < extent.x) {
      columns(0, static_cast<int>(reach));
      columns(extent.x - static_cast<int>(reach), static_cast<int>(reach));
    } else {
      columns(job.hooks.first.col, job.wanted().col);
    }
  }

  [[nodiscard]] int threads_for(Batch batch, int weight = 1) const {
    return static_cast<int>(std::clamp<std::int64_t>(batch.voxels() * weight / kVoxelsPerTask, 1, threads_));
  }

  template <class Real = float>
  const Line<Real>& line_of(int length) {
    const Line<Real>& line = std::get<Plans<Real>>(plans_).try_emplace(length, length).first->second.line();
    scratch_floats_ = std::max(scratch_floats_, natural_scratch(line) * 2 * lanes_of(isa_));
    return line;
  }

  /// Runs `task(index, scratch)` for each index below `count`.
  template <class Task>
  void share(Batch batch, std::int64_t count, const Task& task) {
    auto* scratch = scratch_.reserve<float>(threads_for(batch) * scratch_floats_);
    parallel_for(count, threads_for(batch),
                 [&](std::int64_t index, int worker) { task(index, scratch + worker * scratch_floats_); });
  }

  /// The same for `task(first line, count, scratch)` over some lines.
  template <class Task>
  void share_runs(Batch batch, std::int64_t lines, const Task& task) {
    constexpr std::int64_t kLinesPerTask = 64;
    share(batch, ceil_div(lines, kLinesPerTask), [&](std::int64_t index, void* scratch) {
      task(index * kLinesPerTask, static_cast<int>(std::min(kLinesPerTask, lines - index * kLinesPerTask)),
           scratch);
    });
  }

  /// Transforms the first `count` columns of `groups` blocks, which have `line.length` rows of `width`
  /// values.
  template <class Real>
  void down_columns(Batch batch, const Line<Real>& line, bool inverse, Complex<Real>* first,
                    std::int64_t groups, std::int64_t width, std::int64_t count) {
    constexpr std::int64_t kColumnsPerTask = 128;
    if (line.length == 1) return;
    const std::int64_t pieces = ceil_div(count, kColumnsPerTask);
    share(batch, groups * pieces, [&](std::int64_t index, void* scratch) {
      const std::int64_t column = index % pieces * kColumnsPerTask;
      Complex<Real>* const own = first + index / pieces * line.length * width + column;
      const auto columns = static_cast<int>(std::min(kColumnsPerTask, count - column));
      if constexpr (std::is_same_v<Real, float>) {
        passes_.columns(line, inverse, own, width, columns, scratch);
      } else {
        passes_.double_lines(line, inverse, own, width, 1, columns, scratch);
      }
    });
  }

  void along_z(Batch batch, bool inverse, Complex<float>* spectra) {
    const Extent half = batch.half().extent;
    const std::int64_t plane = std::int64_t{half.y} * half.x;
    down_columns(batch, line_of(half.z), inverse, spectra, batch.items, plane, plane);
  }

  /// Along x, by `along_x(first row, count, scratch)`, and along y. Where there are planes enough, each
  /// thread takes whole ones, which stay in its cache from one axis to the other.
  template <class AlongX>
  void across_planes(Batch batch, bool inverse, Complex<float>* spectra, const AlongX& along_x) {
    const Extent half = batch.half().extent;
    const Line<float>& line = line_of(half.y);
    const std::int64_t planes = std::int64_t{batch.items} * half.z;
    if (planes >= 4 * threads_for(batch)) {
      return share(batch, planes, [&](std::int64_t plane, void* scratch) {
        if (!inverse) along_x(plane * half.y, half.y, scratch);
        passes_.columns(line, inverse, spectra + plane * half.y * half.x, half.x, half.x, scratch);
        if (inverse) along_x(plane * half.y, half.y, scratch);
      });
    }

    if (inverse) down_columns(batch, line, true, spectra, planes, half.x, half.x);
    share_runs(batch, planes * half.y, along_x);
    if (!inverse) down_columns(batch, line, false, spectra, planes, half.x, half.x);
  }

  Parts launch(const AnyLoop& loop, Batch batch, std::int64_t state_bytes) override {
    const std::int64_t rows = std::int64_t{batch.extent.z} * batch.extent.y;
    const auto rows_per_task = ceil_div<std::int64_t>(kVoxelsPerTask / loop.weight, batch.extent.x);
    const std::int64_t per_item = ceil_div(rows, rows_per_task);
    auto* states = states_.reserve<std::byte>(batch.items * per_item * state_bytes);
    RowsFunction* const function = loop.code.on(isa_);
    parallel_for(
        batch.items * per_item, threads_for(batch, loop.weight), [&](std::int64_t task, int /*worker*/) {
          const std::int64_t first = task % per_item * rows_per_task;
          function(loop.body,
                   {batch, static_cast<int>(task / per_item), first, std::min(rows_per_task, rows - first)},
                   states + task * state_bytes);
        });
    return {.states = states, .per_item = per_item};
  }

  [[nodiscard]] int histogram_parts(Batch batch) const override {
    return static_cast<int>(std::clamp<std::int64_t>(batch.voxels_per_item() / kVoxelsPerTask, 1, 64));
  }

  void launch_histogram(const AnyLoop& loop, Batch batch, BinParts parts, int /*bin_bytes*/) override {
    const std::int64_t rows = std::int64_t{batch.extent.z} * batch.extent.y;
    RowsFunction* const function = loop.code.on(isa_);
    parallel_for(batch.items * parts.parts, threads_for(batch), [&](std::int64_t task, int /*worker*/) {
      const auto part = static_cast<int>(task % parts.parts);
      const std::int64_t first = rows * part / parts.parts;
      function(
          loop.body,
          {batch, static_cast<int>(task / parts.parts), first, rows * (part + 1) / parts.parts - first, part},
          &parts);
    });
  }

  void launch_teams(const ProgramCode& code, const void* program, const Workspace& workspace,
                    int count) override {
    teams_.launch(code.on(isa_), program, workspace, count);
  }

  std::shared_ptr<void> allocate_bytes(std::int64_t bytes) override {
    require_memory(device(), static_cast<double>(bytes), "the job");
    return wavefold::allocate(device(), bytes);
  }
  void write_bytes(void* to, const void* from, std::int64_t bytes) override { std::memcpy(to, from, bytes); }
  void read_array(const float* first, const OutputView& target) override {
    std::copy_n(first, element_count(target.shape), target.data);
  }

  int threads_;
  Teams teams_;
  Isa isa_ = chosen_isa();
  NaturalPasses passes_ = natural_passes_of(isa_);
  template <class Real>
  using Plans = std::map<int, LinePlan<Real>>;
  std::tuple<Plans<float>, Plans<double>> plans_;
  std::int64_t scratch_floats_ = 0;  ///< For each thread.
  Buffer scratch_{*this};
  Buffer states_{*this};
};

}  // namespace

std::shared_ptr<Queue> make_queue(int threads, double workspace_bytes) {
  return std::make_shared<CpuQueue>(threads, workspace_bytes);
}

}  // namespace wavefold::engine::cpu
