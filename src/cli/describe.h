// The commands and their options, told in each form that people look for.
#pragma once

#include "cli/command.h"

#include <stdio.h>

// Each list of commands ends with NULL.
void describe_overview(const command *const *commands, FILE *out);
void describe_command(const command *c);
void describe_as_man_page(const command *const *commands);
void describe_as_completion(const command *const *commands);
