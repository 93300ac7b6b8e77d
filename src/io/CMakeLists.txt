add_library(wavefold_io STATIC axes.cpp file.cpp literals.cpp npy.cpp number_table.cpp raw.cpp reader.cpp writer.cpp)
add_library(wavefold::io ALIAS wavefold_io)
set_target_properties(wavefold_io PROPERTIES EXPORT_NAME io)
wavefold_configure(wavefold_io)
target_link_libraries(wavefold_io PUBLIC wavefold)

if(pugixml_FOUND)
  target_sources(wavefold_io PRIVATE bigstitcher.cpp)
  target_link_libraries(wavefold_io PRIVATE pugixml::pugixml)
else()
  target_sources(wavefold_io PRIVATE bigstitcher_absent.cpp)
endif()

if(TIFF_FOUND)
  target_sources(wavefold_io PRIVATE
    tiff/folder.cpp tiff/handle.cpp tiff/imagej.cpp tiff/pages.cpp tiff/read.cpp tiff/tifffile.cpp tiff/write.cpp
    $<IF:$<BOOL:${pugixml_FOUND}>,tiff/ome.cpp,tiff/ome_absent.cpp>)
  target_link_libraries(wavefold_io PRIVATE TIFF::TIFF)
else()
  target_sources(wavefold_io PRIVATE tiff/absent.cpp)
endif()
wavefold_compile_by_folder(wavefold_io)
