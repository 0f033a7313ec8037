/* A program that asks a library's handle for a function gets round our exported wrappers. Each of these is given the
 * `name` asked for and what dlsym has found, and returns what the program is to get: that, or a function of ours that
 * passes its calls on to it. Any thread. */
#pragma once

void *roctx_stand_in(const char *name, void *real);
void *opencl_stand_in(const char *name, void *real);

/* Answers also where `real` is NULL, for a tool that lacks the function. */
void *kokkos_stand_in(const char *name, void *real);

/* What getenv is to give for a variable that is not set: the library that Kokkos must load before it asks for a tool's
 * functions, if Kokkos is asking for that. Otherwise NULL. */
char *kokkos_default_variable(const char *name);
