#include "io/text_file.hpp"

#include <iconv.h>

#include <cerrno>

namespace wavefold::io {

std::string read_bytes(const Path& path) {
  constexpr std::int64_t kLargest = 2'000'000'000;
  const File file(path);
  if (file.size() > kLargest)
    fail(path, "it has {}, but a list, a table or XML has at most 2 GB",
         bytes_text(static_cast<double>(file.size())));
  return file.head(kLargest);
}

std::string decoded(std::string bytes, const std::string& encoding, const Path& name) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail(name, "its encoding \"{}\" is unknown", encoding);
  std::string text(4 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  if (left > 0) fail(name, "its byte {} is not {}", bytes.size() - left, encoding);
  text.resize(text.size() - room);
  return text;
}

std::string as_text(std::string text, const Path& path) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = decoded(text, "UTF-16", path);
  if (constexpr std::string_view kMark = "\xEF\xBB\xBF"; text.starts_with(kMark)) text.erase(0, kMark.size());
  if (text.find('\0') != std::string::npos) fail(path, "this is not UTF-8 text; save it as that");
  return text;
}

void require_local(std::string_view name, const Path& file) {
  const auto scheme = name.find(":/");  // that of a Windows path is one letter
  if (name.starts_with("/vsi") || name.find("://") != std::string::npos ||
      (scheme != std::string::npos && scheme > 1 && scheme < name.find('/')))
    fail(file, "it names {}, but only local files are read; copy the data here and name that", name);
}

}  // namespace wavefold::io
