# Copies each library that ENGINE needs, except glibc's, to its folder, with "sp-" in place of "lib" in its
# name. Linking them statically would be simpler, but Debian's archives are not position-independent.
# usage: cmake -DENGINE=FILE -DSEARCH=FOLDERS -P private_copies.cmake

cmake_minimum_required(VERSION 3.22)
get_filename_component(folder ${ENGINE} DIRECTORY)
file(GET_RUNTIME_DEPENDENCIES MODULES ${ENGINE} DIRECTORIES ${SEARCH} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread)\\.so")

set(files ${ENGINE})
set(renamings "")
foreach(library ${libraries})
    get_filename_component(name ${library} NAME)
    string(REGEX REPLACE "^lib(.*)" "sp-\\1" private_name ${name})
    file(COPY_FILE ${library} ${folder}/${private_name})
    list(APPEND files ${folder}/${private_name})
    # The two names have one length, so every offset in the files stays true.
    string(REPLACE "." "\\." pattern ${name})
    list(APPEND renamings -e "s/${pattern}\\x00/${private_name}\\x00/g")
endforeach()
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C sed --in-place ${renamings} ${files}
    COMMAND_ERROR_IS_FATAL ANY)
