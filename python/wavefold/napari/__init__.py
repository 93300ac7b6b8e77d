"""The plug-in for napari, which ``napari.yaml`` describes. All its results come from the workflows."""
