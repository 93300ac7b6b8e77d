#pragma once

// Builds a field's steps into GPU kernels. The field's steps.cu, which the build compiles once for each part
// of the menu, includes this and says:
//
//   template struct wavefold::engine::cuda::CompiledSteps<field::Step, WAVEFOLD_MENU_PART>;

#include "engine/cuda/map_pass.cuh"
#include "engine/cuda/row_pass.cuh"
#include "engine/cuda/tile_shapes.cuh"

namespace wavefold::engine::cuda {

template <class Steps, int Part>
void CompiledSteps<Steps, Part>::add_to(StepKernels& kernels) {
  if constexpr (Part == 0) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      kernels.maps = {reinterpret_cast<const void*>(map_pass<Steps, Index>)...};
    }(std::make_index_sequence<std::variant_size_v<Steps>>{});
  }
  for_menu_part<Part>([&](auto length) {
    if constexpr (constexpr int kHalf = decltype(length)::value;
                  kHalf > 1 && kHalf <= kLongestHalfRow &&
                  std::ranges::binary_search(kHalfRowsOf<Steps>, kHalf)) {
      using T = RowTileFor<kHalf>;
      kernels.rows.push_back(describe<T, SharedRow<T>>(row_pass<T, Steps>));
      if constexpr (SharedRow<T>::kAllBytes > kLeastSharedBytes && T::kLines > 4) {
        using Small = RowTileFor<kHalf, 2>;
        kernels.rows.push_back(describe<Small, SharedRow<Small>>(row_pass<Small, Steps>));
      }
    }
  });
}

}  // namespace wavefold::engine::cuda
