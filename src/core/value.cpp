#include "wavefold/value.hpp"

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"
#include "core/text.hpp"
#include "wavefold/choices.hpp"

namespace wavefold {
namespace {

using Type = Kind::Type;

/// What came, for a message.
std::string given_text(const Value& value) {
  if (value.truth() != nullptr) return *value.truth() ? "True" : "False";
  return value.text() != nullptr ? formatted("\"{}\"", *value.text()) : value.spelling();
}

/// A number and its unit, as in "532nm".
struct Quantity {
  std::optional<double> number;
  std::string_view unit;

  explicit Quantity(std::string_view text)
      : number(number_in(text.substr(0, text.find_last_of("0123456789.") + 1))),
        unit(text.substr(text.find_last_of("0123456789.") + 1)) {}
};

double length_from(const std::string& text, std::string_view wanted) {
  const Quantity length(text);
  if (length.number == 0 && length.unit.empty()) return 0;
  require(wanted != "A" || !number_in(text), "a length needs its unit, as in {}A for angstroms", text);
  const auto size = micrometers_per(length.unit);
  require(length.number && size,
          "a length with its unit (nm, um, mm or m) is needed, as in 532nm, not \"{}\"", text);
  // Units differ by powers of ten, and dividing by one makes 130nm exactly 0.13.
  const double ratio = size.value_or(1) / micrometers_per(wanted).value_or(1);
  const double number = length.number.value_or(0);
  return ratio < 1 ? number / std::round(1 / ratio) : number * std::round(ratio);
}

std::int64_t bytes_from(const Value& given) {
  constexpr double kBeyondAnyMemory = 1e18;
  if (const auto count = given.number()) {
    require(*count >= 1, "a positive number of bytes is needed, not {}", *count);
    return std::llround(std::min(*count, kBeyondAnyMemory));
  }
  const std::string text = given.spelling();
  const Quantity size(text);
  const double bytes = size.number.value_or(0) * bytes_per(size.unit).value_or(0);
  require(bytes >= 1 && bytes < kBeyondAnyMemory, "a size with its unit is needed, as in 60MB or 8GB, not {}",
          given_text(given));
  return std::llround(bytes);
}

double days_from(const Value& given) {
  double days = given.number().value_or(0);
  if (const std::string* text = given.text()) {
    const Quantity time(*text);
    days = time.number.value_or(0) * seconds_per(time.unit).value_or(0) / 86400;
  }
  require(days != 0, "a time other than 0 with its unit (s, min, h, d or yr) is needed, as in 16d, not {}",
          given_text(given));
  return days;
}

std::string_view whole_numbers(Kind::Sign sign) {
  if (sign == Kind::Sign::any) return "a whole number";
  return sign == Kind::Sign::positive ? "a whole number from 1 on" : "a whole number from 0 on";
}

Value read_item(const Kind& kind, const Value& given) {
  const std::string* text = given.text();
  const std::optional<double> number = text != nullptr ? number_in(*text) : given.number();
  switch (kind.type) {
    case Type::flag:
    case Type::answer:
      if (given.truth() != nullptr || (kind.is_switch() && given == Value::of("auto"))) return given;
      require(!kind.is_switch() || text == nullptr, "True, False or \"auto\" is needed, not {}",
              given_text(given));
      if (text != nullptr && (*text == "yes" || *text == "no")) return Value::of(*text == "yes");
      require(number == 0 || number == 1, "{} is needed, not {}",
              text != nullptr && !kind.placeholder.empty() ? list_of_choices(words_of(kind.placeholder, "|"))
                                                           : "True or False",
              given_text(given));
      return Value::of(number == 1);
    case Type::text:
      require(text != nullptr || given.whole() != nullptr, "text is needed, not {}", given_text(given));
      return Value::of(given.spelling());
    case Type::path: require(text != nullptr, "a path is needed, not {}", given_text(given)); [[fallthrough]];
    case Type::image: require(text == nullptr || !text->empty(), "the path is empty"); return given;
    case Type::whole:
      if (given.whole() != nullptr) return given;
      require(number && *number == std::floor(*number) && std::abs(*number) <= 0x1p53, "{} is needed, not {}",
              whole_numbers(kind.sign), given_text(given));
      return Value::of(std::llround(number.value_or(0)));
    case Type::length:
      if (text != nullptr) return Value::of(length_from(*text, kind.unit));
      [[fallthrough]];
    case Type::number:
      require(number.has_value(), "a number is needed, not {}", given_text(given));
      return Value::of(number);
    case Type::bytes: return Value::of(bytes_from(given));
    case Type::days: return Value::of(days_from(given));
    default: return given;
  }
}

}  // namespace

std::optional<double> Value::number() const {
  if (const auto* real = std::get_if<double>(&held_)) return *real;
  return whole() != nullptr ? std::optional(static_cast<double>(*whole())) : std::nullopt;
}

std::string Value::spelling() const {
  if (is_none()) return "none";
  if (truth() != nullptr) return *truth() ? "yes" : "no";
  if (text() != nullptr) return *text();
  if (whole() != nullptr) return std::to_string(*whole());
  if (const auto real = number()) return formatted("{}", *real);
  if (list() == nullptr) return "an array";
  std::string items;
  for (const Value& item : *list()) items += (&item == list()->data() ? "" : ",") + item.spelling();
  return items;
}

bool Value::operator==(const Value& other) const {
  return std::visit(
      [&]<class T>(const T& own) {
        if constexpr (std::is_same_v<T, std::any>) {
          return false;
        } else {
          return std::holds_alternative<T>(other.held_) && own == std::get<T>(other.held_);
        }
      },
      held_);
}

void Value::refuse(std::string_view needed) const {
  throw ArgumentError(formatted("{} is needed, not {}", needed, given_text(*this)));
}

Value Kind::read(const Value& given) const {
  if (most == 0) return read_item(*this, given);
  const bool has_commas = type != Type::path && type != Type::image;
  Value::List items;
  for (const Value& part : given.list() != nullptr ? *given.list() : Value::List{given}) {
    if (part.text() == nullptr || !has_commas) {
      items.push_back(has_open_items && part.is_none() ? part : read_item(*this, part));
      continue;
    }
    for (const std::string_view word : words_of(*part.text(), type == Type::whole ? ",x" : ","))
      items.push_back(read_item(*this, Value::of(word)));
  }
  require(!items.empty(), "a value is needed");
  require(std::ssize(items) >= fewest && std::ssize(items) <= most,
          "{1} values are needed, as in {0}, not {2}", placeholder,
          fewest == most ? formatted("{}", most)
                         : formatted("{} {} {}", fewest, most == fewest + 1 ? "or" : "to", most),
          given_text(given));
  return Value::of(items);
}

void Kind::check(const Value& value) const {
  if (const Value::List* items = value.list()) {
    require(most == 0 || (std::ssize(*items) >= fewest && std::ssize(*items) <= most), "{} is needed, not {}",
            placeholder, value.spelling());
    for (const Value& item : *items) check(item);
  }
  const std::optional<double> number = value.number();
  if (!number || type == Type::other) return;
  const bool has_sign = sign == Sign::any || *number > 0 || (*number == 0 && sign == Sign::non_negative);
  require(has_sign || type != Type::whole, "{} is needed, not {}", whole_numbers(sign), value.spelling());
  const std::string_view noun = type == Type::length ? "length" : "number";
  require(std::isfinite(*number), "a finite {} is needed, not {}", noun, *number);
  require(has_sign || sign != Sign::positive, "a positive {} is needed, not {}{}", noun, *number, unit);
  require(has_sign, "a {} from 0 on is needed, not {}{}", noun, *number, unit);
}

}  // namespace wavefold
