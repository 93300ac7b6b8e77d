#pragma once

// Images that show another one differently.

#include "wavefold/io.hpp"

namespace wavefold::io {

/// Only these time points and channels, in this order. An empty list keeps all.
std::shared_ptr<const Reader> selected(std::shared_ptr<const Reader> image, std::vector<std::int64_t> times,
                                       std::vector<std::int64_t> channels);

/// Each sample with the bits of `mask` flipped, as `dtype`, which has the same size.
std::unique_ptr<Reader> with_bits_flipped(std::unique_ptr<Reader> image, std::uint64_t mask, DType dtype);

/// The description of an image with only these time points and channels.
ImageInfo selected(ImageInfo info, const std::vector<std::int64_t>& times,
                   const std::vector<std::int64_t>& channels);

}  // namespace wavefold::io
