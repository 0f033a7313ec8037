#include "cli/formats/demangle.h"

#include "common/memory.h"

#include <dlfcn.h>
#include <string.h>

typedef char *demangler(const char *name, char *buffer, size_t *length, int *status);

bool is_mangled(const char *name)
{
    return strncmp(name, "_Z", strlen("_Z")) == 0;
}

char *demangle(const char *name)
{
    static demangler *function;
    if (!is_mangled(name))
        return copy_string(name);
    if (!function) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        function = library ? (demangler *)dlsym(library, "__cxa_demangle") : NULL;
    }
    int status;
    char *readable = function ? function(name, NULL, NULL, &status) : NULL;
    return readable ? readable : copy_string(name);
}
