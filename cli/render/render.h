/* The one renderer. A view says what it shows, in tables, objects and notes, and a form (render_form.h) writes it:
 *
 *     struct renderer *out = render_open(invocation_value(invocation, "format"), NULL, problems);
 *     render_object(out, NULL);
 *     render_table(out, "kernels");
 *     RENDER_ROW(out, {"name", "Kernel", AS_TEXT(name)}, {"time", "Time", AS_NUMBER(ns), .unit = "ns"});
 *     render_end(out);
 *     render_note(out, NOTE_SENTENCE, "%zu more; --all shows them", rest);
 *     render_end(out);
 *     bool ok = render_close(out, problems);
 *
 * Any text may be given: it stays text in every form. Output leaves as it is made, so it may be of any size. */
#pragma once

#include <math.h>
#include <stdio.h>

#include "cli/files/output_file.h"
#include "common/string_list.h"
#include "common/text_file.h"

struct renderer;

/* `form` is text, markdown, csv, json, xml or html, and NULL for text. A NULL `path` is standard output. Gives NULL
 * after a PROBLEM_MISTAKE. */
struct renderer *render_open(const char *form, const char *path, struct problems *problems);
/* Into a file that the caller has opened, and will close. */
struct renderer *render_into(const char *form, struct output_file *file);
/* Text, which goes to `stream` line by line. */
struct renderer *render_stream(FILE *stream);
/* Ends what is still open, and frees `out`. False if the file that render_open() began could not be written. */
bool render_close(struct renderer *out, struct problems *problems);

/* What a form can hold. It passes over the rest. */
enum render_shape {
    SHAPE_PROSE, /* for people: notes, and the rows of tables */
    SHAPE_ROWS,  /* for programs: the rows of tables, with the cells of any object in them */
    SHAPE_TREE,  /* for programs: objects, tables and cells, at any depth */
};

enum render_shape render_shape(const struct renderer *out);
/* Whether lines should keep within TERMINAL_WIDTH. */
bool render_is_terminal(const struct renderer *out);
/* The bytes so far. */
size_t render_size(const struct renderer *out);

enum render_type { RENDER_NUMBER, RENDER_REAL, RENDER_TEXT, RENDER_FLAG, RENDER_LIST };

/* A cell names its column, and a table has the columns of its first row. A cell with a key alone is for programs, one
 * with a heading alone is for people, and one with both or neither is for all. */
struct render_cell {
    const char *key, *heading;
    enum render_type type;
    long double number;
    const char *text;
    const struct string_list *list;
    /* For people, one of these may say how it is shown. Text is aligned left, and all else right. */
    const char *unit;   /* as quantity() takes it */
    const char *format; /* printf's, for one double */
    const char *shown;  /* in place of the value */
    unsigned width;     /* the least that its column has in a terminal */
};

/* A NULL text, and a number that is not finite, were not measured: "-", an empty field or null. */
#define AS_TEXT(value) .type = RENDER_TEXT, .text = (value)
#define AS_NUMBER(value) .type = RENDER_NUMBER, .number = (value)      /* exact up to 64 bits, if it is whole */
#define AS_KNOWN(value) AS_NUMBER((value) > 0 ? (double)(value) : NAN) /* where 0 stands for unknown */
#define AS_REAL(value) .type = RENDER_REAL, .number = (value)          /* 2.0, not 2 */
#define AS_FLAG(value) .type = RENDER_FLAG, .number = (bool)(value)
#define AS_LIST(value) .type = RENDER_LIST, .list = (value) /* for people, lines below the row; not in CSV */

/* These last until render_end(). `key` is NULL at the top and in a table, where an object is a row. Only a tree can
 * have a table within a row. */
void render_object(struct renderer *out, const char *key);
/* For people it is held until its end, and then aligned after an empty line. Without rows they see nothing of it. */
void render_table(struct renderer *out, const char *key);

struct table_style {
    unsigned indent, gap; /* blanks before the first column, and between two */
    bool is_bare;         /* a terminal gets no headings */
};

/* A table that people too get row by row, aligned by its cells' widths alone. Notes may stand between its rows. */
void render_streamed_table(struct renderer *out, const char *key, struct table_style style);
/* A first row that only names the columns, for a table whose own first row may never come, or lack some. */
void render_header(struct renderer *out);
void render_end(struct renderer *out);

void render_cells(struct renderer *out, const struct render_cell *cells, size_t count);
void render_record(struct renderer *out, const struct render_cell *cells, size_t count);

#define CELL_ARRAY(...)                                                                                                \
    (const struct render_cell[]){__VA_ARGS__}, sizeof((struct render_cell[]){__VA_ARGS__}) / sizeof(struct render_cell)
/* Cells of what is open; a whole row. */
#define RENDER(out, ...) render_cells(out, CELL_ARRAY(__VA_ARGS__))
#define RENDER_ROW(out, ...) render_record(out, CELL_ARRAY(__VA_ARGS__))

/* These three are for a table that is held. A row that is the title of those after it: */
void render_title(struct renderer *out, const char *title);
/* By how many columns it is too wide for the form. */
size_t render_excess(const struct renderer *out);
/* Ends it unseen. */
void render_discard(struct renderer *out);

struct note_style {
    enum note_kind {
        NOTE_IS_LINE,      /* stays one line */
        NOTE_IS_PARAGRAPH, /* is broken at blanks only, so that a formula stays whole; nothing if it has no words */
        NOTE_IS_SENTENCE,  /* never passes the terminal's edge; in Markdown it is an item of a list */
        NOTE_IS_ITEM,      /* the same, as an item everywhere */
        NOTE_IS_HEADING,
    } kind;
    unsigned indent;   /* for a heading, its level */
    const char *label; /* stands in the first line's indent; or NULL */
};

enum { LABEL_INDENT = 10 };

#define NOTE_LINE(indent) ((struct note_style){NOTE_IS_LINE, indent, NULL})
#define NOTE_PARAGRAPH(indent) ((struct note_style){NOTE_IS_PARAGRAPH, indent, NULL})
#define NOTE_SENTENCE ((struct note_style){NOTE_IS_SENTENCE, 0, NULL})
#define NOTE_FIELD(label) ((struct note_style){NOTE_IS_SENTENCE, LABEL_INDENT, label})
#define NOTE_ITEM ((struct note_style){NOTE_IS_ITEM, 2, NULL})
#define NOTE_HEADING(level) ((struct note_style){NOTE_IS_HEADING, level, NULL})

void render_note(struct renderer *out, struct note_style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* An empty line. */
void render_break(struct renderer *out);

/* Words for a cell or a note, which the renderer frees once the next row, table or note has ended. */
const char *render_words(struct renderer *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The same for a string that is already allocated. */
const char *render_take(struct renderer *out, char *words);

/* For JSON, before anything is rendered: the levels whose members have a line each. They are 2 unless this is called.
 */
void render_set_indented_levels(struct renderer *out, unsigned levels);

/* What draws the tree on an HTML page. The scripts find it as JSON in the element "data". */
struct page_assets {
    const char *title;
    const struct embedded_file *style, *scripts;
    size_t script_count;
};

/* For HTML, before anything is rendered. */
void render_set_page(struct renderer *out, const struct page_assets *page);
