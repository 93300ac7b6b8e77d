#pragma once

// The value of an option on its way between a front and a member of an options struct.

#include <any>
#include <climits>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "wavefold/error.hpp"
#include "wavefold/pair.hpp"

namespace wavefold {

/// Nothing, a truth value, a number, text, a list, or an object such as an `ArrayView`.
class Value {
 public:
  using List = std::vector<Value>;

  Value() = default;
  /// From a member of any type. An empty one gives nothing.
  template <class T>
  static Value of(const T& member);
  /// It is a list even if it is empty.
  static Value of_list(List items) { return holding(std::move(items)); }
  /// Back to a member's type, once `Kind::read` has checked it. A pair or an array takes a shorter list too,
  /// whose first value then repeats.
  template <class T>
  [[nodiscard]] T as() const;

  [[nodiscard]] bool is_none() const { return std::holds_alternative<std::monostate>(held_); }
  [[nodiscard]] const bool* truth() const { return std::get_if<bool>(&held_); }
  [[nodiscard]] const std::int64_t* whole() const { return std::get_if<std::int64_t>(&held_); }
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] const std::string* text() const { return std::get_if<std::string>(&held_); }
  [[nodiscard]] const List* list() const { return std::get_if<List>(&held_); }
  template <class T>
  [[nodiscard]] const T* object() const {
    return std::any_cast<T>(std::get_if<std::any>(&held_));
  }

  /// As one would type it: "64,64".
  [[nodiscard]] std::string spelling() const;
  /// Objects are never equal.
  bool operator==(const Value& other) const;

 private:
  template <class Held>
  explicit Value(std::in_place_type_t<Held> type, Held held) : held_(type, std::move(held)) {}
  template <class Held>
  static Value holding(Held held) {
    return Value(std::in_place_type<Held>, std::move(held));
  }
  [[noreturn]] void refuse(std::string_view needed) const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, std::any> held_;
};

/// What an option takes.
struct Kind {
  enum class Type : std::uint8_t {
    flag,    ///< True if it is named.
    answer,  ///< "yes" or "no".
    text,
    path,
    whole,
    number,
    length,  ///< Text needs a unit. A number is in `unit`.
    bytes,
    days,
    array,          ///< A real `ArrayView`.
    complex_array,  ///< A real or complex one.
    image,          ///< A `workflows::Input`, or its path.
    other,          ///< The option reads the value itself.
  };
  enum class Sign : std::uint8_t { any, non_negative, positive };

  Type type;
  std::string_view placeholder{};  ///< Stands for the value in a help line.
  Sign sign = Sign::any;
  std::string_view unit{};      ///< Of a length.
  int fewest = 0;               ///< Of the items of a list.
  int most = 0;                 ///< 0 unless it is a list.
  bool has_open_items = false;  ///< Its items may be nothing, which leaves them to be decided.

  [[nodiscard]] constexpr bool is_switch() const { return type == Type::flag && !placeholder.empty(); }
  [[nodiscard]] constexpr Kind shown_as(std::string_view name) const {
    return {type, name, sign, unit, fewest, most};
  }
  [[nodiscard]] constexpr Kind list(std::string_view name, int least = 1, int limit = INT_MAX) const {
    return {type, name, sign, unit, least, limit};
  }
  [[nodiscard]] constexpr Kind with_open_items() const {
    return {type, placeholder, sign, unit, fewest, most, true};
  }

  /// Turns text into numbers, and parts it into lists. Throws an `ArgumentError` that says what is needed.
  [[nodiscard]] Value read(const Value& given) const;
  /// Throws unless the numbers are finite and have the sign.
  void check(const Value& value) const;
};

namespace kinds {

inline constexpr Kind kFlag{Kind::Type::flag};
/// A flag that is "auto" unless it is named, as NAME or as no_NAME.
inline constexpr Kind kSwitch{Kind::Type::flag, "auto"};
inline constexpr Kind kAnswer{Kind::Type::answer, "yes|no"};
inline constexpr Kind kText{Kind::Type::text, "NAME"};
inline constexpr Kind kPath{Kind::Type::path, "FILE"};
inline constexpr Kind kInteger{Kind::Type::whole, "N"};
inline constexpr Kind kIndex{Kind::Type::whole, "N", Kind::Sign::non_negative};
inline constexpr Kind kCount{Kind::Type::whole, "N", Kind::Sign::positive};
inline constexpr Kind kShape = kCount.list("Z,Y,X", 1, 3);
inline constexpr Kind kNumber{Kind::Type::number, "NUMBER"};
inline constexpr Kind kNonNegative{Kind::Type::number, "NUMBER", Kind::Sign::non_negative};
inline constexpr Kind kPositive{Kind::Type::number, "NUMBER", Kind::Sign::positive};
inline constexpr Kind kLength{Kind::Type::length, "LENGTH", Kind::Sign::any, "um"};
inline constexpr Kind kPositiveLength{Kind::Type::length, "LENGTH", Kind::Sign::positive, "um"};
inline constexpr Kind kVoxelSize = kPositiveLength.list("Z,Y,X", 1, 3);
inline constexpr Kind kAngstroms{Kind::Type::length, "LENGTH", Kind::Sign::positive, "A"};
inline constexpr Kind kMeters{Kind::Type::length, "LENGTH", Kind::Sign::positive, "m"};
inline constexpr Kind kBytes{Kind::Type::bytes, "SIZE", Kind::Sign::positive};
inline constexpr Kind kDays{Kind::Type::days, "TIME"};
inline constexpr Kind kArray{Kind::Type::array, "ARRAY"};
inline constexpr Kind kComplexArray{Kind::Type::complex_array, "ARRAY"};
inline constexpr Kind kImage{Kind::Type::image, "FILE"};
inline constexpr Kind kImages = kImage.list("FILE");
inline constexpr Kind kOther{Kind::Type::other, "VALUE"};

}  // namespace kinds

template <class T>
Value Value::of(const T& member) {
  if constexpr (std::is_same_v<T, Value>) {
    return member;
  } else if constexpr (std::is_same_v<T, bool>) {
    return holding(member);
  } else if constexpr (std::is_integral_v<T>) {
    return holding(static_cast<std::int64_t>(member));
  } else if constexpr (std::is_floating_point_v<T>) {
    return holding(static_cast<double>(member));
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    return member.empty() ? Value() : holding(member.string());
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return holding(std::string(member));
  } else if constexpr (requires { member.has_value(); }) {
    return member ? of(*member) : Value();
  } else if constexpr (requires { member.col; }) {
    return holding(List{of(member.row), of(member.col)});
  } else if constexpr (requires { member.begin(); }) {
    List items;
    items.reserve(member.size());
    for (const auto& item : member) items.push_back(of(item));
    return items.empty() ? Value() : holding(std::move(items));
  } else if constexpr (requires { member.empty(); }) {
    return member.empty() ? Value() : holding(std::any(member));
  } else {
    return holding(std::any(member));
  }
}

template <class T>
T Value::as() const {
  if constexpr (std::is_same_v<T, bool>) {
    return std::get<bool>(held_);
  } else if constexpr (std::is_integral_v<T>) {
    const std::int64_t value = std::get<std::int64_t>(held_);
    if (sizeof(T) < sizeof value && !std::in_range<T>(value)) refuse("a whole number below 2^31");
    return static_cast<T>(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(number().value_or(0));
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::filesystem::path>) {
    return std::get<std::string>(held_);
  } else if constexpr (requires(T member) { member.has_value(); }) {
    return is_none() ? T() : T(as<typename T::value_type>());
  } else if constexpr (requires(T member) { member.col; }) {
    const auto [row, col] = as<std::array<decltype(T::col), 2>>();
    return {row, col};
  } else if constexpr (requires { typename std::tuple_size<T>::type; }) {
    const List& items = std::get<List>(held_);
    T all{};
    for (std::size_t i = 0, missing = all.size() - items.size(); i < all.size(); ++i)
      all[i] = items.at(i < missing ? 0 : i - missing).template as<typename T::value_type>();
    return all;
  } else if constexpr (requires(T member) { member.begin(); }) {
    T all;
    for (const Value& item : std::get<List>(held_)) all.push_back(item.as<typename T::value_type>());
    return all;
  } else {
    if constexpr (std::is_constructible_v<T, std::filesystem::path>) {
      if (text() != nullptr) return T(as<std::filesystem::path>());
    }
    if (object<T>() == nullptr) refuse("an array");
    return *object<T>();
  }
}

}  // namespace wavefold
