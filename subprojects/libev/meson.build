# The system's libev ships no pkg-config file.
project('libev', 'c')

libev_dep = meson.get_compiler('c').find_library('ev', has_headers: 'ev.h')
