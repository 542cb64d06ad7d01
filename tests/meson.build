subdir('unit')
subdir('guest')
