/* What a form is given, and must do. A new one is a file form_<name>.c, and a line in render.c's table. */
#pragma once

#include "cli/render/render.h"
#include "writers/json.h"

enum { RENDER_DEPTH_LIMIT = 16, COLUMN_GAP = 2 };

struct render_level {
    enum level_kind { LEVEL_OBJECT, LEVEL_TABLE, LEVEL_ROW, LEVEL_HEADER } kind;
    const char *key;
};

/* A row for people. Its texts are printable, and a list's lines are joined by newlines. */
struct shown_row {
    struct shown_cell {
        char *text;
        unsigned width;
        bool is_left, is_list;
    } * cells;
    size_t count;
    bool is_header, is_title;
};

/* The table that people are being shown. */
struct grid {
    struct table_style style;
    bool is_held, has_title;
    struct shown_row header, row, *rows;
    size_t row_count;
};

struct renderer {
    const struct render_form *form;
    struct text *text; /* where a form appends */
    struct render_level levels[RENDER_DEPTH_LIMIT];
    size_t depth;
    size_t row_count; /* that the innermost table has had */
    bool is_in_row;

    /* The forms' own. */
    struct grid grid;
    struct text header, row;
    struct json_writer json;
    const struct page_assets *page;
    bool is_in_tag, has_content;

    /* render.c's own. */
    struct output_file *file, own_file;
    FILE *stream;
    size_t flushed;
    struct string_list words;
};

/* `open` and `close` are called with `depth` not counting that level. Forms of rows get no cells outside one. */
struct render_form {
    const char *name;
    enum render_shape shape;
    void (*open)(struct renderer *out, const struct render_level *level);
    void (*put)(struct renderer *out, const struct render_cell *cell);
    void (*close)(struct renderer *out, const struct render_level *level);
    /* Gets printable text, with any label in front. */
    void (*note)(struct renderer *out, struct note_style style, const char *text);
    /* For a form that leaves its tables to the grid. */
    void (*row)(struct renderer *out, const struct shown_row *row);
};

extern const struct render_form text_form, markdown_form, csv_form, json_form, xml_form, html_form;

/* Turns cells into words for people, and gives them to the form's `row`. */
void grid_put(struct renderer *out, const struct render_cell *cell);
void grid_close(struct renderer *out, const struct render_level *level);

/* A number as programs get it; nothing for one that is not finite. */
void append_exact_number(struct text *out, const struct render_cell *cell);

/* "&lt;", "&gt;", "&amp;" or NULL. */
const char *markup_entity(char character);
