/* A C program that runs C++ plug-ins, as Python does. Its words are steps:
 *
 *   a path    unloads the plug-in, if there is one, and loads this one privately
 *   +path     loads this one beside it
 *   a name    calls that function of the plug-in, or of the global scope if there is none; it must return 0 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    void *plugin = RTLD_DEFAULT;
    for (int i = 1; i < argc; i++) {
        if (strchr(argv[i], '/')) {
            int keeps = argv[i][0] == '+';
            if (plugin && !keeps)
                dlclose(plugin);
            plugin = dlopen(argv[i] + keeps, RTLD_NOW | RTLD_LOCAL);
            if (plugin)
                continue;
        } else {
            int (*function)(void *, void *) = (int (*)(void *, void *))dlsym(plugin, argv[i]);
            if (function && function(NULL, NULL) == 0)
                continue;
        }
        fprintf(stderr, "%s failed\n", argv[i]);
        return EXIT_FAILURE;
    }
    puts("ok");
    return EXIT_SUCCESS;
}
