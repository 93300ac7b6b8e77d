#include "engine/cpu/passes.hpp"

#include "engine/cpu/line_fft.hpp"
#include "engine/cpu/simd.hpp"

namespace wavefold::engine::cpu {
namespace {

using Element = Complex<Vector>;
using Fft = LineFft<Vector, float>;

Element* band_at(const Spectrum& spectrum, int z, int band) {
  return static_cast<Element*>(spectrum.data) + z * spectrum.plane_stride + band * spectrum.band_stride;
}

Prefetch prefetch_of(const Element* first, std::ptrdiff_t run, std::ptrdiff_t runs = 1,
                     std::ptrdiff_t stride = 0) {
  constexpr std::ptrdiff_t kBytes = sizeof(Element);
  return {.next = reinterpret_cast<const char*>(first),
          .runs = runs,
          .run_bytes = run * kBytes,
          .run_stride = stride * kBytes};
}

// A strip's left and right halves are real columns with spectra L and R, and are transformed as one complex
// line Z = L + i R. Hence Z[k] = L[k] + i R[k] and Z[n - k] = conj L[k] + i conj R[k].

/// From the half spectra of the strip at `x` to Z.
[[gnu::flatten]] void gather_strip(const Spectrum& spectrum, int z, int x, Element* line) {
  const int n = spectrum.y.length;
  const int* position = spectrum.y.position;
  for (int band = 0; band < spectrum.bands; ++band) {
    const Element* left = band_at(spectrum, z, band) + x;
    const Element* right = left + kLanes;
    const int first = band * kLanes;
    const auto scatter = [&](bool mirrored, Vector Element::* part, const auto& combine) {
      Vector v[kLanes];
      unroll<kLanes>([&](auto i) { v[i] = combine(left[i], right[i]); });
      transpose(v);
      unroll<kLanes>([&](auto i) {
        const int k = first + i;
        if (2 * k <= n && (!mirrored || k > 0)) line[position[mirrored ? n - k : k]].*part = v[i];
      });
    };
    scatter(true, &Element::re, [](const Element& l, const Element& r) { return l.re + r.im; });
    scatter(true, &Element::im, [](const Element& l, const Element& r) { return r.re - l.im; });
    scatter(false, &Element::re, [](const Element& l, const Element& r) { return l.re - r.im; });
    scatter(false, &Element::im, [](const Element& l, const Element& r) { return r.re + l.im; });
  }
}

/// From Z to twice the half spectra.
[[gnu::flatten]] void scatter_strip(const Spectrum& spectrum, int z, int x, const Element* line) {
  const int n = spectrum.y.length;
  const int* position = spectrum.y.position;
  for (int band = 0; band < spectrum.bands; ++band) {
    Element* left = band_at(spectrum, z, band) + x;
    Element* right = left + kLanes;
    const Element* direct[kLanes];
    const Element* mirrored[kLanes];
    unroll<kLanes>([&](auto i) {
      const int k = 2 * (band * kLanes + i) <= n ? band * kLanes + i : 0;  // spare lanes repeat bin 0
      direct[i] = line + position[k];
      mirrored[i] = line + position[k == 0 ? 0 : n - k];
    });
    const auto gather = [&](Element* half, Vector Element::* part, const auto& combine) {
      Vector v[kLanes];
      unroll<kLanes>([&](auto i) { v[i] = combine(*direct[i], *mirrored[i]); });
      transpose(v);
      unroll<kLanes>([&](auto i) { half[i].*part = v[i]; });
    };
    gather(left, &Element::re, [](const Element& a, const Element& b) { return a.re + b.re; });
    gather(left, &Element::im, [](const Element& a, const Element& b) { return a.im - b.im; });
    gather(right, &Element::re, [](const Element& a, const Element& b) { return a.im + b.im; });
    gather(right, &Element::im, [](const Element& a, const Element& b) { return b.re - a.re; });
  }
}

void clear_columns(const Spectrum& spectrum, int z, int first, int end) {
  for (int band = 0; first < end && band < spectrum.bands; ++band) {
    for (int x = first; x < end; ++x) band_at(spectrum, z, band)[x] = Element{};
  }
}

Sums visit_strip(const Spectrum& spectrum, const PlanePass& pass, int z, int x, void* scratch,
                 Prefetch& ahead) {
  if (x >= pass.region.x) {
    if (pass.forward) clear_columns(spectrum, z, x, x + kStripWidth);
    return {};
  }
  auto* line = static_cast<Element*>(scratch);
  const Fft fft(spectrum.y, line + spectrum.y.length, ahead);
  if (pass.inverse) {
    // Columns beyond the grid share lines with real ones, and may still hold an earlier job's values.
    clear_columns(spectrum, z, spectrum.x.length, x + kStripWidth);
    gather_strip(spectrum, z, x, line);
    fft.inverse(line);
  }
  Strip strip{.values = static_cast<float*>(scratch),
              .filtered = pass.inverse,
              .z = z,
              .x = x,
              .rows = pass.region.y,
              .end = pass.region.x};
  pass.apply(pass.step, strip);
  if (pass.forward) {
    for (int y = pass.region.y; y < spectrum.y.length; ++y) line[y] = Element{};
    fft.forward(line);
    scatter_strip(spectrum, z, x, line);
  }
  return strip.sums;
}

Sums strip_pass(const Spectrum& spectrum, const PlanePass& pass, int z, int x, void* scratch) {
  Prefetch nothing;
  return visit_strip(spectrum, pass, z, x, scratch, nothing);
}

void band_pass(const Spectrum& spectrum, bool inverse, int z, int band, void* scratch) {
  Element* line = band_at(spectrum, z, band);
  Prefetch ahead = prefetch_of(line + spectrum.band_stride, spectrum.x.length);
  const Fft fft(spectrum.x, static_cast<Element*>(scratch), ahead);
  inverse ? fft.inverse(line) : fft.forward(line);
}

void plane_pass(const Spectrum& spectrum, const PlanePass& pass, int z, Sums* sums, void* scratch) {
  for (int band = 0; pass.inverse && band < spectrum.bands; ++band)
    band_pass(spectrum, true, z, band, scratch);
  for (int x = 0; x < spectrum.x.length; x += kStripWidth)
    *sums++ = strip_pass(spectrum, pass, z, x, scratch);
  for (int band = 0; pass.forward && band < spectrum.bands; ++band)
    band_pass(spectrum, false, z, band, scratch);
}

void apply_transfer(const DepthPass& pass, Element* line, Element* transfer, int count) {
  if (pass.capture) {
    for (int i = 0; i < count; ++i) transfer[i] = scaled(line[i], pass.scale);
  } else if (pass.conjugate) {
    for (int i = 0; i < count; ++i) line[i] = multiply<true>(line[i], transfer[i]);
  } else {
    for (int i = 0; i < count; ++i) line[i] = multiply(line[i], transfer[i]);
  }
}

void depth_pass(const Spectrum& spectrum, const DepthPass& pass, int band, int first, int last,
                void* scratch) {
  const int depth = spectrum.z.length;
  const std::ptrdiff_t pitch = depth | 1;  // a power of two would put the lines in the same cache sets
  const std::ptrdiff_t plane = spectrum.plane_stride;
  auto* lines = static_cast<Element*>(scratch);
  auto* transfer =
      static_cast<Element*>(pass.transfer) + (std::ptrdiff_t{band} * spectrum.x.length + first) * depth;
  if (depth == 1) return apply_transfer(pass, band_at(spectrum, 0, band) + first, transfer, last - first);

  for (int x = first; x < last; x += DepthPass::kColumns) {
    const int count = last - x < DepthPass::kColumns ? last - x : DepthPass::kColumns;
    Element* columns = band_at(spectrum, 0, band) + x;
    for (int z = 0; z < pass.inputs; ++z) {
      for (int i = 0; i < count; ++i) lines[i * pitch + z] = columns[z * plane + i];
    }
    Prefetch next_columns = prefetch_of(columns + count, DepthPass::kColumns, pass.inputs, plane);
    for (Element* line = lines; line < lines + count * pitch; line += pitch, transfer += depth) {
      Prefetch next_transfer = prefetch_of(transfer + depth, depth);
      for (int z = pass.inputs; z < depth; ++z) line[z] = Element{};
      Fft(spectrum.z, lines + DepthPass::kColumns * pitch, next_columns).forward(line);
      apply_transfer(pass, line, transfer, depth);
      if (!pass.capture) Fft(spectrum.z, lines + DepthPass::kColumns * pitch, next_transfer).inverse(line);
    }
    for (int z = 0; !pass.capture && z < pass.outputs; ++z) {
      for (int i = 0; i < count; ++i) columns[z * plane + i] = lines[i * pitch + z];
    }
  }
}

}  // namespace

template <Isa Set>
Passes passes_for() {
  return {.plane = plane_pass, .band = band_pass, .strip = strip_pass, .depth = depth_pass};
}

template Passes passes_for<kIsa>();

}  // namespace wavefold::engine::cpu
