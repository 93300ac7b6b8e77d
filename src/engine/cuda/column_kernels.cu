// One part of the menu of column kernels; the build compiles this once for each WAVEFOLD_MENU_PART.

#include "engine/cuda/column_pass.cuh"
#include "engine/cuda/tile_shapes.cuh"

namespace wavefold::engine::cuda {

template <int Part>
void add_column_kernels(KernelMenu& menu) {
  for_menu_part<Part>([&](auto length) {
    using T = ColumnTileFor<decltype(length)::value>;
    menu.push_back(describe<T, SharedColumn<T>>(column_pass<T>));
    if constexpr (SharedColumn<T>::kAllBytes > kLeastSharedBytes) {
      using Small = ColumnTileFor<T::kLength, 2>;
      menu.push_back(describe<Small, SharedColumn<Small>>(column_pass<Small>));
    }
  });
}

template void add_column_kernels<WAVEFOLD_MENU_PART>(KernelMenu&);

}  // namespace wavefold::engine::cuda
