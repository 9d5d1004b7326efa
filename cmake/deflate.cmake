# Compressed debug sections are inflated with libdeflate, which is much faster than zlib.
find_library(DEFLATE deflate REQUIRED)
target_link_libraries(quern_core PUBLIC ${DEFLATE})
