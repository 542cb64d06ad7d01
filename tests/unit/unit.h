/* Each unit test file defines add_tests(); main.c runs what it adds. */
#pragma once

#include <check.h>

void add_tests(TCase *tests);
