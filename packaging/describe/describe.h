/* describe.h - man pages and shell completions, written from the tables of the commands. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* The commands, then the stand-ins. Ends with NULL. */
typedef const struct command *const *command_list;

void describe_man_overview(FILE *out, command_list commands);
void describe_man_command(FILE *out, const struct command *command);

void describe_bash(FILE *out, command_list commands);
void describe_zsh(FILE *out, command_list commands);
void describe_fish(FILE *out, command_list commands);
