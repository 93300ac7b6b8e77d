#include "io/geo/netcdf.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

namespace wavefold::io::geo {
namespace {

/// The header is big-endian words. Lists have a tag and a count, and names and values are padded to words.
class NetcdfHeader {
 public:
  explicit NetcdfHeader(const Path& path) : path_(path), in_(path, std::ios::binary) {}

  std::uint32_t word() {
    std::uint32_t value = 0;
    for (int byte = 0; byte < 4; ++byte) value = value << 8U | static_cast<std::uint8_t>(in_.get());
    if (!in_) fail(path_, "it is truncated within its header");
    return value;
  }
  std::uint32_t list_length() {
    word();
    return word();
  }
  /// The bytes of a byte, char, short, int, float or double.
  std::int64_t type_size() { return std::array{1, 1, 1, 2, 4, 4, 8}.at(std::min(word(), 6U)); }
  void skip_values(std::int64_t size = 1) { in_.seekg((word() * size + 3) / 4 * 4, std::ios::cur); }
  void skip_attributes() {
    for (auto left = list_length(); left > 0; --left) {
      skip_values();
      skip_values(type_size());
    }
  }

 private:
  const Path& path_;
  std::ifstream in_;
};

}  // namespace

void require_whole_netcdf(const Path& path) {
  NetcdfHeader header(path);
  const bool has_long_offsets = header.word() % 256 == 2;
  const std::uint32_t records = header.word();
  std::vector<double> lengths;  // 0 stands for the records
  for (auto left = header.list_length(); left > 0; --left) {
    header.skip_values();
    lengths.push_back(header.word());
  }
  header.skip_attributes();

  double end = 0;
  double end_of_first_record = 0;
  std::vector<double> record_parts;
  for (auto left = header.list_length(); left > 0; --left) {
    header.skip_values();
    double bytes = 1;
    bool is_in_records = false;
    for (auto axes = header.word(); axes > 0; --axes) {
      const std::uint32_t axis = header.word();
      if (axis >= lengths.size()) fail(path, "its header is damaged");
      is_in_records = is_in_records || lengths[axis] == 0;
      bytes *= std::max(lengths[axis], 1.0);
    }
    header.skip_attributes();
    bytes *= static_cast<double>(header.type_size());
    header.word();
    const double high = has_long_offsets ? 0x1p32 * header.word() : 0;
    double& last = is_in_records ? end_of_first_record : end;
    last = std::max(last, high + header.word() + bytes);
    if (is_in_records) record_parts.push_back(bytes);
  }
  double record = 0;
  for (const double part : record_parts) record += record_parts.size() > 1 ? 4 * std::ceil(part / 4) : part;
  if (records > 0 && records != UINT32_MAX) end = std::max(end, end_of_first_record + (records - 1) * record);
  if (const auto size = std::filesystem::file_size(path); static_cast<double>(size) < end)
    fail(path, "it is truncated: it has {} bytes, but needs {:.0f}", size, end);
}

}  // namespace wavefold::io::geo
