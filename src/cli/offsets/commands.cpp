// The command also takes the flags of ISCE's cuDenseOffsets.py, which are other spellings of the workflow's
// options.

#include "commands.hpp"

#include <fmt/core.h>

namespace wavefold::cli {
namespace {

using namespace kinds;

Option& add_spelling(OptionTable& table, const char* name, const Kind& kind, std::string help,
                     Option::Store store) {
  return table.add(name, kind, std::move(help), std::move(store), [] { return Value(); });
}

/// Two flags that each set one axis of `pair`. With `may_be_automatic`, -1 leaves that axis open.
void add_axes(OptionTable& table, std::array<const char*, 2> names, const char* pair, const Kind& kind,
              bool may_be_automatic = false) {
  for (int axis = 0; axis < 2; ++axis) {
    const std::string help = fmt::format("The {} of `{}`{}", axis == 0 ? "rows" : "columns", pair,
                                         may_be_automatic ? ", where -1 is automatic" : "");
    add_spelling(table, names.at(axis), kind, help, [=, &both = table[pair]](const Value& given) {
      Value::List parts = *both.load().list();
      parts[axis] = may_be_automatic && given == Value::of(-1) ? Value() : given;
      kind.check(parts[axis]);
      both.store(Value::of(parts));
    });
  }
}

/// ISCE numbers the first choices of an option.
void allow_numbers(Option& option, std::int64_t count) {
  option.store = [count, row = option](const Value& given) {
    for (std::int64_t i = 0; i < count; ++i) {
      if (given.spelling() == std::to_string(i)) return row.store(Value::of(row.choices[i]));
    }
    row.store(given);
  };
}

void add_isce_flags(OptionTable& table) {
  table["reference"].alias("reference").alias("r");
  table["secondary"].alias("secondary").alias("s");
  table["gross"].alias("g");
  table["overwrite"].alias("redo");
  allow_numbers(table["deramp"], 3);
  table.heading(table["outprefix"].heading);
  add_axes(table, {"wh", "ww"}, "window", kCount);
  add_axes(table, {"sh", "sw"}, "search", kCount);
  add_axes(table, {"kh", "kw"}, "skip", kCount);
  add_axes(table, {"startpixeldw", "startpixelac"}, "start", kIndex, true);
  add_axes(table, {"nwd", "nwa"}, "count", kCount, true);
  add_axes(table, {"aa", "rr"}, "gross_offset", kInteger);
  add_spelling(table, "corr_osm", kAnswer.shown_as("0|1"),
               "Sets `interpolation` to fft with 0, and to sinc with 1", [&table](const Value& given) {
                 table.set("interpolation", Value::of(given.as<bool>() ? "sinc" : "fft"));
               });
  Option& ignored =
      add_spelling(table, "alg", kText.list("N"), "These are accepted and ignored; `device` picks a GPU",
                   [](const Value& /*given*/) {});
  ignored.aliases = {"gpuid", "nstreams", "usemmap", "mmapsize", "nwac", "nwdc"};
}

void require_a_name(OptionTable& table) {
  if (table["output"].is_changed() == table["outprefix"].is_changed())
    throw UsageError("one of `output` and `outprefix` is needed");
}

}  // namespace

Commands offsets_commands() {
  return {{"offsets",
           "wavefold offsets wavefold-demo/reference.npy wavefold-demo/secondary.npy --skip 32 -o offsets "
           "--plot offsets.svg",
           add_isce_flags, require_a_name, true}};
}

}  // namespace wavefold::cli
