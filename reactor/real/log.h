/* The log of a real process: lines on standard error, with the time and the level. */
#pragma once

#include "reactor/seam.h"

/* For any thread; lines do not mix. Control characters are replaced. */
__attribute__((format(printf, 2, 3))) void log_line(enum log_level level, const char *format, ...);

const char *log_level_name(enum log_level level);
