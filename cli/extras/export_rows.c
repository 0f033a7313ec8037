#include "cli/extras/instructions/stall_trace.h"
#include "cli/extras/mummi/mummi.h"
#include "cli/formats/formats.h"

bool export_mummi(struct export *export)
{
    return mummi_export(export->path, export->missing, export->settings, export->output, export->problems);
}

bool export_perfetto_trace(struct export *export)
{
    return stall_trace_export(export->path, export->settings, export->output, export->problems);
}
