# Programs for tools/benchmark. None is installed.
hop_program = executable('hop', 'hop.c', dependencies: tools_dep)

# It is of use only in a build whose c_args have -fsanitize=thread; see sharing.h.
wrapped = ['memcpy', 'memmove', 'memset', 'memcmp', 'pthread_mutex_lock', 'mmap64', 'core_post']
executable(
  'braidd',
  'planted.c',
  objects: braidd_program.extract_all_objects(recursive: false),
  link_whole: static_library(
    'sharing',
    ['sharing.c', 'sharing_hooks.c'],
    c_args: '-fno-sanitize=thread',
    include_directories: root,
    build_by_default: false,
  ),
  link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
  dependencies: tools_dep,
  build_by_default: false,
)
