add_library(pointserve_plot
  canvas.cpp colours.cpp dots.cpp figures.cpp keypoints.cpp panel.cpp points.cpp view.cpp)
target_link_libraries(pointserve_plot PUBLIC pointserve_io PRIVATE ${CAIRO})
target_include_directories(pointserve_plot SYSTEM PRIVATE ${CAIRO_INCLUDE})
