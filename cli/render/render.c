#include "cli/render/render_form.h"

#include "common/memory.h"

#include <assert.h>

static const struct render_form *const forms[] = {&text_form, &markdown_form, &csv_form,
                                                  &json_form, &xml_form,      &html_form};

struct renderer *render_into(const char *form, struct output_file *file)
{
    struct renderer *out = allocate(1, sizeof *out);
    out->form = forms[0];
    for (size_t i = 0; form && i < COUNT_OF(forms); i++)
        if (strcmp(forms[i]->name, form) == 0)
            out->form = forms[i];
    out->file = file ? file : &out->own_file;
    out->text = &out->file->text;
    out->json = (struct json_writer){.out = out->text, .indented_levels = 2};
    return out;
}

struct renderer *render_open(const char *form, const char *path, struct problems *problems)
{
    struct renderer *out = render_into(form, NULL);
    if (output_file_open(out->file, path, true, problems))
        return out;
    free(out);
    return NULL;
}

struct renderer *render_stream(FILE *stream)
{
    struct renderer *out = render_into(NULL, NULL);
    out->stream = stream;
    return out;
}

bool render_close(struct renderer *out, struct problems *problems)
{
    while (out->depth > 0)
        render_end(out);
    bool ok = out->stream || out->file != &out->own_file || output_file_close(out->file, true, problems);
    text_destroy(&out->own_file.text);
    text_destroy(&out->header);
    text_destroy(&out->row);
    string_list_destroy(&out->words);
    free(out);
    return ok;
}

enum render_shape render_shape(const struct renderer *out)
{
    return out->form->shape;
}

bool render_is_terminal(const struct renderer *out)
{
    return out->form == &text_form;
}

size_t render_size(const struct renderer *out)
{
    return out->flushed + out->text->length;
}

void render_set_indented_levels(struct renderer *out, unsigned levels)
{
    out->json.indented_levels = levels;
}

void render_set_page(struct renderer *out, const struct page_assets *page)
{
    out->page = page;
}

static void pass_on(struct renderer *out)
{
    size_t size = render_size(out);
    if (out->stream)
        fputs(text_string(out->text), out->stream);
    else
        output_file_flush(out->file);
    out->text->length = out->stream ? 0 : out->text->length;
    out->flushed = size - out->text->length;
    string_list_destroy(&out->words);
}

static bool is_row(const struct render_level *level)
{
    return level->kind == LEVEL_ROW || level->kind == LEVEL_HEADER;
}

static void open_level(struct renderer *out, enum level_kind kind, const char *key)
{
    assert(out->depth < RENDER_DEPTH_LIMIT);
    struct render_level *level = &out->levels[out->depth];
    *level = (struct render_level){kind, key};
    if (out->form->open)
        out->form->open(out, level);
    out->is_in_row |= is_row(level);
    out->depth++;
}

void render_object(struct renderer *out, const char *key)
{
    open_level(out, out->depth > 0 && out->levels[out->depth - 1].kind == LEVEL_TABLE ? LEVEL_ROW : LEVEL_OBJECT, key);
}

void render_header(struct renderer *out)
{
    assert(render_shape(out) != SHAPE_TREE);
    open_level(out, LEVEL_HEADER, NULL);
}

void render_streamed_table(struct renderer *out, const char *key, struct table_style style)
{
    out->grid = (struct grid){.style = style};
    out->row_count = 0;
    open_level(out, LEVEL_TABLE, key);
}

void render_table(struct renderer *out, const char *key)
{
    render_streamed_table(out, key, (struct table_style){.gap = COLUMN_GAP});
    out->grid.is_held = true;
}

void render_end(struct renderer *out)
{
    const struct render_level *level = &out->levels[--out->depth];
    out->form->close(out, level);
    if (level->kind == LEVEL_OBJECT)
        return;
    out->row_count += is_row(level);
    out->is_in_row = false;
    pass_on(out);
}

void render_cells(struct renderer *out, const struct render_cell *cells, size_t count)
{
    enum render_shape shape = render_shape(out);
    for (const struct render_cell *cell = cells; cell < cells + count && (out->is_in_row || shape == SHAPE_TREE);
         cell++)
        if (shape == SHAPE_PROSE ? cell->heading || !cell->key : cell->key || !cell->heading)
            out->form->put(out, cell);
}

void render_record(struct renderer *out, const struct render_cell *cells, size_t count)
{
    render_object(out, NULL);
    render_cells(out, cells, count);
    render_end(out);
}

void render_note(struct renderer *out, struct note_style style, const char *format, ...)
{
    if (!out->form->note)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *text = render_take(out, format_printable(format, arguments));
    va_end(arguments);
    if (style.kind == NOTE_IS_PARAGRAPH)
        text = render_take(out, with_single_blanks(text));
    if (style.label)
        text = render_words(out, "%-*s%s", (int)style.indent, style.label, text);
    out->form->note(out, style, text);
    pass_on(out);
}

void render_break(struct renderer *out)
{
    render_note(out, NOTE_LINE(0), "%s", "");
}

const char *render_take(struct renderer *out, char *words)
{
    return string_list_take(&out->words, words);
}

const char *render_words(struct renderer *out, const char *format, ...)
{
    struct text words = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&words, format, arguments);
    va_end(arguments);
    return render_take(out, text_release(&words));
}
