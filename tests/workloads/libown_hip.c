/* A plug-in for plugin_host that brings a HIP of its own, as Python's wheels do: a launch succeeds only there. */
#include <stddef.h>

static const char own_graph;

int hipGraphLaunch(const void *graph, void *stream)
{
    return graph != &own_graph || stream;
}

int launch(void)
{
    /* Through the dynamic linker, and not as the last thing that it does. */
    int (*volatile launch_graph)(const void *, void *) = hipGraphLaunch;
    return launch_graph(&own_graph, NULL) != 0;
}
