#include <exception>
#include <iostream>
#include <vector>
#include <wavefold/io.hpp>
#include <wavefold/wavefold.hpp>

namespace wf = wavefold;

int main() try {
  std::vector<float> point(15 * 15);
  point[7 * 15 + 7] = 100;
  const wf::Array psf = wf::psf::gaussian({1.0, 1.0});
  const wf::Array blurred = wf::convolve({point.data(), {15, 15}}, psf);

  wf::io::Writer writer("blurred.npy", {.shape = blurred.shape(), .axes = "YX"}, true);
  writer.write({}, blurred);
  writer.commit();
  const wf::Array sharp = wf::deconvolve(wf::io::open("blurred.npy")->read(), psf, {.iterations = 50});
  return sharp.data()[7 * 15 + 7] > 3 * blurred.data()[7 * 15 + 7] ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
