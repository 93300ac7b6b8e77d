#include "workflows/stored_parts.hpp"

#include <algorithm>

#include "core/devices.hpp"

namespace wavefold::workflows {

Path StoredParts::file_of(std::int64_t index) const { return store_ / formatted("{}-{}", stage_, index); }

std::vector<Device> StoredParts::devices() const {
  std::vector<Device> all(devices_.size());
  std::ranges::transform(devices_, all.begin(), Device::parse);
  return all;
}

void StoredParts::share(std::string_view activity, std::int64_t parts, const Part& part, const Take& take) {
  if (parts == 0) return;
  ++stage_;
  if (!role_.assignment) return collect(activity, parts, take);
  if (stage_ < role_.assignment->stage) {
    for (std::int64_t index = 0; take && index < parts; ++index) read(index, take);
    return;
  }
  for (const std::int64_t index : role_.assignment->parts) {
    require(index < parts, "the job's processes run different versions of wavefold");
    if (!exists(file_of(index))) write(index, part);
  }
  throw AssignmentDone{};  // NOLINT(bugprone-std-exception-baseclass): it is no error
}

void StoredParts::write(std::int64_t index, const Part& part) const {
  io::OutputSet whole(true);
  const io::File& file = whole.add_file(file_of(index));
  std::mutex turn;
  std::int64_t end = 0;
  const Put put = [&](std::string_view record) {
    const std::int64_t length = std::ssize(record);
    const std::scoped_lock lock(turn);
    file.write(end, &length, sizeof length);
    file.write(end + std::int64_t{sizeof length}, record.data(), length);
    end += std::int64_t{sizeof length} + length;
  };
  static_cast<void>(job_.take_warnings());  // the client has had those of setting out
  part(index, put);
  const Device device =
      job_.execution.workers.empty() ? job_.execution.device : job_.execution.workers.front();
  const std::vector<std::uint8_t> last =
      Json::to_cbor({{"device", resolve(device).name()}, {"warnings", job_.take_warnings()}});
  put(std::string(last.begin(), last.end()));
  whole.commit();
}

void StoredParts::read(std::int64_t index, const Take& take) {
  const io::File file(file_of(index));
  const auto require_whole = [&](bool is_whole) {
    if (!is_whole) io::fail(file.path(), "this part is damaged; remove it, and run the job again");
  };
  std::string record;
  for (std::int64_t end = 0, size = file.size();; take(index, record)) {
    std::int64_t length = -1;
    if (size - end >= std::int64_t{sizeof length}) file.read(end, &length, sizeof length);
    end += std::int64_t{sizeof length};
    require_whole(length >= 0 && length <= size - end);
    record.resize(length);
    file.read(end, record.data(), length);
    end += length;
    if (end == size) break;
  }
  const Json last = Json::from_cbor(record, true, false);
  require_whole(last.contains("warnings"));
  devices_.insert(last["device"].get<std::string>());
  for (const Json& message : last["warnings"]) job_.warn(message.get<std::string>());
}

void StoredParts::collect(std::string_view activity, std::int64_t parts, const Take& take) {
  Cluster& cluster = *role_.cluster;
  if (store_.empty()) store_ = cluster.open_store(job_.output, job_.outputs.inputs(), job_.outputs.overwrite);
  Assignment missing{store_, stage_};
  for (std::int64_t index = 0; index < parts; ++index) {
    if (!exists(file_of(index))) missing.parts.push_back(index);
  }
  cluster.submit(missing);
  std::int64_t done = parts - std::ssize(missing.parts);
  for (std::int64_t index = 0; index < parts; ++index) {
    const auto show = [&] {
      job_.show(activity,
                (0.9 * static_cast<double>(std::max(done, index)) + 0.1 * static_cast<double>(index)) /
                    static_cast<double>(parts));
    };
    for (show(); !exists(file_of(index)); show()) done = parts - std::ssize(missing.parts) + cluster.poll();
    read(index, take);
  }
}

void StoredParts::remove() const {
  if (!store_.empty() && role_.cluster) role_.cluster->remove_store();
}

}  // namespace wavefold::workflows
