/* write_manual SHARE_FOLDER: run by the build, and not installed. */
#include <errno.h>
#include <stdlib.h>

#include "cli/manual/manual.h"
#include "common/files.h"
#include "common/memory.h"

/* Empties `text`. */
static bool save(const char *share, const char *folder, const char *name, const char *ending, struct text *text)
{
    char *directory = format_string("%s/%s", share, folder);
    char *path = format_string("%s/%s%s", directory, name, ending);
    bool saved = make_directories(directory) && replace_file(path, text->bytes, text->length);
    if (!saved)
        message("cannot write %s: %s", path, strerror(errno));
    free(path);
    free(directory);
    text_destroy(text);
    return saved;
}

/* bash-completion loads the file that has the program's name. */
static bool save_completion(const char *share, const char *program)
{
    struct text text = {0};
    bash_completion(&text);
    return save(share, "bash-completion/completions", program, "", &text);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_BAD_INPUT;
    struct text page = {0};
    bool saved = save_completion(argv[1], "pmctap");
    for (const struct command *const *next = all_commands; *next; next++) {
        char *name = man_page_name(*next);
        man_page_of_command(&page, *next);
        saved &= save(argv[1], "man/man1", name, ".1", &page);
        saved &= !(*next)->program || save_completion(argv[1], (*next)->program);
        free(name);
    }
    man_page_of_overview(&page);
    return save(argv[1], "man/man1", "pmctap", ".1", &page) && saved ? EXIT_SUCCESS : EXIT_FAILURE;
}
