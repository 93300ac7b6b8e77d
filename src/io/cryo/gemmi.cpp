// PDB and mmCIF files, through gemmi. This file is C++17, as Clang refuses gemmi 0.5 in C++20.

#include "io/cryo/gemmi.hpp"

#include <gemmi/cif.hpp>
#include <gemmi/mmcif.hpp>
#include <gemmi/mmread.hpp>
#include <gemmi/pdb.hpp>

namespace wavefold::io {
namespace {

constexpr std::size_t kMostAtoms = 50'000'000;

/// gemmi insists on columns that programs leave out, and that a density does not need.
void complete_atom_sites(gemmi::cif::Block& block) {
  gemmi::cif::Loop* loop = block.find_loop("_atom_site.Cartn_x").get_loop();
  if (loop == nullptr) return;
  gemmi::cif::Loop whole;
  whole.tags = loop->tags;
  std::vector<std::string> added;
  for (const auto& [name, value] : {std::pair{"id", "1"},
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

gemmi::Structure structure_in(const std::string& text) {
  if (gemmi::coor_format_from_content(text.data(), text.data() + text.size()) != gemmi::CoorFormat::Mmcif)
    return gemmi::read_pdb_string(text, "it");
  gemmi::cif::Document document = gemmi::cif::read_memory(text.data(), text.size(), "it");
  complete_atom_sites(document.blocks.at(0));
  return gemmi::make_structure_from_block(document.blocks[0]);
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
  if (found.atoms.empty() || structure.assemblies.empty()) return found;
  std::vector<AtomicModel::Atom> assembly;
  for (const gemmi::Assembly::Gen& generator : structure.assemblies[0].generators) {
    for (const gemmi::Assembly::Operator& one : generator.operators)
      add_atoms(structure.models[0], &generator, one.transform, assembly);
  }
  if (!assembly.empty()) found.atoms = std::move(assembly);
  return found;
}

}  // namespace wavefold::io
