#pragma once

namespace wavefold {

/// A position or a size in an image: (down, across).
template <class T>
struct RowCol {
  T row{};
  T col{};

  friend constexpr bool operator==(const RowCol&, const RowCol&) = default;
  friend constexpr RowCol operator+(RowCol a, RowCol b) { return {a.row + b.row, a.col + b.col}; }
  friend constexpr RowCol operator-(RowCol a, RowCol b) { return {a.row - b.row, a.col - b.col}; }
  friend constexpr RowCol operator+(RowCol a, T b) { return {a.row + b, a.col + b}; }
  friend constexpr RowCol operator-(RowCol a, T b) { return {a.row - b, a.col - b}; }
  friend constexpr RowCol operator*(RowCol a, T b) { return {a.row * b, a.col * b}; }
  friend constexpr RowCol operator/(RowCol a, T b) { return {a.row / b, a.col / b}; }
  friend constexpr RowCol min(RowCol a, RowCol b) {
    return {b.row < a.row ? b.row : a.row, b.col < a.col ? b.col : a.col};
  }
  friend constexpr RowCol max(RowCol a, RowCol b) {
    return {a.row < b.row ? b.row : a.row, a.col < b.col ? b.col : a.col};
  }

  template <class Other>
  [[nodiscard]] constexpr RowCol<Other> as() const {
    return {static_cast<Other>(row), static_cast<Other>(col)};
  }
};

using Pair = RowCol<int>;

}  // namespace wavefold
