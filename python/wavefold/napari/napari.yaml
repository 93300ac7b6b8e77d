name: wavefold
display_name: wavefold
contributions:
  commands:
    - { id: wavefold.open, title: Open with wavefold, python_name: "wavefold.napari.reader:reader_for" }
    - { id: wavefold.deconvolve, title: Deconvolve, python_name: "wavefold.napari.deconvolve:DeconvolvePanel" }
    - { id: wavefold.offsets, title: Track a pair, python_name: "wavefold.napari.offsets:OffsetsPanel" }
    - { id: wavefold.match, title: Pick particles, python_name: "wavefold.napari.match:MatchPanel" }
    - { id: wavefold.hologram, title: Reconstruct a hologram, python_name: "wavefold.napari.hologram:HologramPanel" }
  readers:
    - command: wavefold.open
      accepts_directories: true
      filename_patterns:
        ["*.tif", "*.tiff", "*.stk", "*.lsm", "*.npy", "*.png", "*.bmp", "*.jpg", "*.jpeg",
         "*.nd2", "*.lif", "*.czi", "*.dv", "*.r3d", "*.ims", "*.zarr", "*.n5", "*.h5", "*.xml",
         "*.mrc", "*.mrcs", "*.map", "*.rec", "*.st", "*.em", "*.gz",
         "*.slc", "*.bip", "*.vrt", "*.nc", "*.ohc", "*.holo", "*.cine"]
  widgets:
    - { command: wavefold.deconvolve, display_name: Deconvolve }
    - { command: wavefold.offsets, display_name: Track a pair }
    - { command: wavefold.match, display_name: Pick particles }
    - { command: wavefold.hologram, display_name: Reconstruct a hologram }
