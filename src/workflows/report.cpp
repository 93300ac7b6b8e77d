#include "workflows/report.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace wavefold::workflows {

std::string Report::json() const { return values.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json json_of(const Value& value) {
  if (value.is_none()) return {};
  if (value.truth() != nullptr) return *value.truth();
  if (value.whole() != nullptr) return *value.whole();
  if (const auto number = value.number()) return *number;
  if (const auto* input = value.object<Input>()) return input->name().string();
  if (value.list() == nullptr) return value.spelling();
  Json items = Json::array();
  for (const Value& item : *value.list()) items.push_back(json_of(item));
  return items;
}

Json json_of(const io::ImageInfo& info) {
  Json voxel_size;
  for (auto axis = 3 - info.volume_shape().size(); axis < 3 && std::ranges::max(info.voxel_size) > 0; ++axis)
    voxel_size.push_back(info.voxel_size.at(axis) > 0 ? Json(info.voxel_size.at(axis)) : Json());
  return {
      {"shape", info.shape}, {"dtype", name_of(info.dtype)}, {"axes", info.axes}, {"voxel_size", voxel_size}};
}

Json json_of(const PlanInfo& info) {
  return {{"device", info.device.name()},
          {"path", info.path},
          {"padded_shape", info.padded_shape},
          {"workers", json_of(info.workers)},
          {"blocks", info.blocks},
          {"block", json_of(info.block)},
          {"approximate", !info.overlap.empty()},
          {"overlap", json_of(info.overlap)}};
}

Json json_of(const std::vector<Device>& workers) {
  Json names = Json::array();
  for (const Device device : workers) names.push_back(device.name());
  return names;
}

std::string duration_text(double seconds) {
  if (seconds < 0.1) return formatted("{:.3f} s", seconds);
  if (seconds < 10) return formatted("{:.2f} s", seconds);
  const auto whole = std::llround(seconds);
  if (whole < 60) return formatted("{} s", whole);
  if (whole < 3600) return formatted("{} min {} s", whole / 60, whole % 60);
  return formatted("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string voxel_size_text(const std::vector<double>& sizes) {
  const bool in_angstroms = std::ranges::max(sizes) < 0.01;
  std::string text;
  for (const double size : sizes) {
    text += text.empty() ? "" : " x ";
    text += size > 0 ? formatted("{}", size * (in_angstroms ? 1e4 : 1)) : "?";
  }
  return text + (in_angstroms && std::ranges::max(sizes) > 0 ? " Å" : " um");
}

}  // namespace wavefold::workflows
