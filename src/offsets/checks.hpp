#pragma once

// What is refused or pointed out about a job's images and results.

#include "offsets/part.hpp"

namespace wavefold::offsets {

void check_shape(const Shape& shape, std::string_view name, bool is_stack);
void check_image(const Image& image, std::string_view role);
void check_shapes(const Shape& reference, const Shape& secondary, const Options& options);

/// For `ampcor`, which leaves out no fill by itself. It looks at the sample of `Traits`.
void warn_of_fill(const PartFinder& find, Pair size, std::string_view role, const WarningCallback& warning);

/// For images that are not matched as complex ones.
void warn_of_magnitudes(bool is_reference_complex, bool is_secondary_complex, const Options& options,
                        const WarningCallback& warning);

void warn_of_equal_windows(const Field& field, const WarningCallback& warning);

}  // namespace wavefold::offsets
