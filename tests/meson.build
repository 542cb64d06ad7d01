subdir('unit')
subdir('guest')
subdir('scenarios')
