#pragma once

// The limits that a container or a batch job sets through control groups, of version 1 or 2. Each is infinite
// if there is none. `root` stands for "/".

#include <filesystem>
#include <optional>
#include <string_view>

namespace wavefold {

/// The bytes that the tightest group still allows. Its file cache counts as free, as do pages
/// that were offered back. Shared memory does not.
double memory_left_in_groups(const std::filesystem::path& root = "/");

/// The cores' worth of time that the tightest group allows.
double cores_of_groups(const std::filesystem::path& root = "/");

/// The number that starts a file, or that follows `key` at the start of one of its lines.
std::optional<double> read_number(const std::filesystem::path& file, std::string_view key = {});

}  // namespace wavefold
