include(${CMAKE_CURRENT_LIST_DIR}/StillpointTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/StillpointFunctions.cmake)
