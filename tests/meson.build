subdir('unit')
subdir('process')
subdir('guest')
subdir('scenarios')
