// PDB and mmCIF files, through gemmi. This file is C++17, as Clang refuses gemmi 0.5 in C++20.

#include "io/cryo/gemmi.hpp"

#include <gemmi/cif.hpp>
#include <gemmi/mmcif.hpp>
#include <gemmi/mmread.hpp>
#include <gemmi/pdb.hpp>
#include <map>
#include <utility>

namespace wavefold::io {
namespace {

constexpr std::size_t kMostAtoms = 50'000'000;
constexpr std::size_t kMostCopies = 100'000;

/// gemmi insists on columns that programs leave out, and that a density does not need.
void complete_atom_sites(gemmi::cif::Block& block) {
  gemmi::cif::Loop* loop = block.find_loop("_atom_site.Cartn_x").get_loop();
  if (loop == nullptr) return;
  gemmi::cif::Loop whole;
  whole.tags = loop->tags;
  std::vector<std::string> added;
  for (const auto& [name, value] : {std::pair{"id", "1"},
                                    {"type_symbol", "C"},
                                    {"label_alt_id", "."},
                                    {"label_asym_id", "A"},
                                    {"occupancy", "1"},
                                    {"B_iso_or_equiv", "0"},
                                    {"auth_seq_id", "1"}}) {
    if (loop->has_tag(std::string("_atom_site.") + name)) continue;
    whole.tags.push_back(std::string("_atom_site.") + name);
    added.emplace_back(value);
  }
  if (added.empty()) return;
  for (std::size_t i = 0; i < loop->values.size(); ++i) {
    whole.values.push_back(std::move(loop->values[i]));
    if ((i + 1) % loop->width() == 0) whole.values.insert(whole.values.end(), added.begin(), added.end());
  }
  *loop = std::move(whole);
}

/// The first assembly. gemmi's own reading drops all but the first factor of operators like "(X0)(1-60)".
gemmi::Assembly assembly_in(gemmi::cif::Block& block) {
  std::vector<std::string> tags = gemmi::impl::transform_tags("matrix", "vector");
  tags.emplace_back("id");
  std::map<std::string, gemmi::Transform> operators;
  for (const auto row : block.find("_pdbx_struct_oper_list.", tags))
    operators[row.str(12)] = gemmi::impl::get_transform_matrix(row);
  gemmi::Assembly assembly("");
  for (const auto row :
       block.find("_pdbx_struct_assembly_gen.", {"assembly_id", "oper_expression", "asym_id_list"})) {
    if (assembly.generators.empty()) assembly.name = row.str(0);
    if (row.str(0) != assembly.name) continue;
    gemmi::Assembly::Gen& generator = assembly.generators.emplace_back();
    generator.subchains = gemmi::split_str_multi(row.str(2), ", \n");
    generator.operators.resize(1);
    for (const std::string& factor : gemmi::split_str_multi(row.str(1), "() \n")) {
      const std::vector<std::string> names = gemmi::impl::parse_operation_expr(factor);
      if (names.size() * generator.operators.size() > kMostCopies)
        gemmi::fail("its assembly has too many copies");
      for (const gemmi::Assembly::Operator& outer : std::exchange(generator.operators, {})) {
        for (const std::string& name : names) {
          if (operators.count(name) == 0)
            gemmi::fail("its assembly needs the operator " + name + ", which it lacks");
          generator.operators.emplace_back().transform = outer.transform.combine(operators[name]);
        }
      }
    }
  }
  return assembly;
}

gemmi::Structure structure_in(const std::string& text) {
  if (gemmi::coor_format_from_content(text.data(), text.data() + text.size()) != gemmi::CoorFormat::Mmcif)
    return gemmi::read_pdb_string(text, "it");
  gemmi::cif::Document document = gemmi::cif::read_memory(text.data(), text.size(), "it");
  for (gemmi::cif::Block& block : document.blocks) {
    if (!block.has_tag("_atom_site.Cartn_x")) continue;
    complete_atom_sites(block);
    gemmi::Structure structure = gemmi::make_structure_from_block(block);
    structure.assemblies = {assembly_in(block)};
    return structure;
  }
  return {};
}

/// Adds the atoms that a generator names, or all without one.
void add_atoms(const gemmi::Model& model, const gemmi::Assembly::Gen* generator,
               const gemmi::Transform& transform, std::vector<AtomicModel::Atom>& atoms) {
  for (const gemmi::Chain& chain : model.chains) {
    for (const gemmi::Residue& residue : chain.residues) {
      if (generator != nullptr && !gemmi::in_vector(chain.name, generator->chains) &&
          !gemmi::in_vector(residue.subchain, generator->subchains))
        continue;
      for (const gemmi::Atom& atom : residue.atoms) {
        const gemmi::Vec3 place = transform.apply(atom.pos);
        // Predicted and coarse models often give no element, or no occupancy.
        const int number = atom.element == gemmi::El::X ? 6 : atom.element.atomic_number();
        atoms.push_back(
            {{place.x, place.y, place.z}, number * (atom.occ > 0 && atom.occ < 1 ? atom.occ : 1.0)});
        if (!std::isfinite(place.length_sq()))
          gemmi::fail("its atom " + std::to_string(atom.serial) + " has no position");
      }
      if (atoms.size() > kMostAtoms)
        gemmi::fail("its assembly has over " + std::to_string(kMostAtoms) + " atoms");
    }
  }
}

}  // namespace

AtomicModel parse_atomic_model(const std::string& text) {
  const gemmi::Structure structure = structure_in(text);
  AtomicModel found;
  if (!structure.models.empty()) add_atoms(structure.models[0], nullptr, {}, found.atoms);
  found.listed = static_cast<std::int64_t>(found.atoms.size());
  if (found.atoms.empty()) return found;
  // Without an assembly, the copies that MTRIX records imply complete the model.
  std::vector<gemmi::Transform> unit(1);
  for (const gemmi::NcsOp& copy : structure.ncs) {
    if (!copy.given && !copy.tr.is_identity()) unit.push_back(copy.tr);
  }
  std::vector<AtomicModel::Atom> atoms;
  if (!structure.assemblies.empty()) {
    for (const gemmi::Assembly::Gen& generator : structure.assemblies[0].generators) {
      for (const gemmi::Assembly::Operator& one : generator.operators)
        add_atoms(structure.models[0], &generator, one.transform, atoms);
    }
  }
  if (atoms.empty()) {
    found.has_unused_operators = text.find("BIOMT1   2") != std::string::npos ||
                                 text.find("_pdbx_struct_assembly_gen") != std::string::npos;
    for (const gemmi::Transform& copy : unit) add_atoms(structure.models[0], nullptr, copy, atoms);
  }
  found.atoms = std::move(atoms);
  return found;
}

}  // namespace wavefold::io
