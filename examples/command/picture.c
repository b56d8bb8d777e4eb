#include "command/picture.h"

#include "engine/pipeline.h"

#include <libexif/exif-data.h>
#include <stb/stb_image.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const buffer *file, const char *magic) {
    return file->size >= strlen(magic) && memcmp(file->bytes, magic, strlen(magic)) == 0;
}

bool is_jpeg(const buffer *file) {
    return starts_with(file, "\xFF\xD8");
}

/* stb_image would fill a missing end with gray, and has no words for the other JPEG codings. */
static dnt_status check_jpeg(const buffer *file) {
    enum {
        FIRST_CODING = 0xC0,
        PROGRESSIVE = 0xC2,
        HUFFMAN = 0xC4,
        ARITHMETIC = 0xC9,
        LAST_CODING = 0xCF,
        SCAN = 0xDA
    };
    const uint8_t *bytes = file->bytes;
    size_t at = 2;
    while (at + 5 <= file->size && !(bytes[at] == 0xFF && bytes[at + 1] == SCAN)) {
        int marker = bytes[at + 1];
        if (bytes[at] != 0xFF || marker == 0xFF) {
            at++;
            continue;
        }
        if (marker >= FIRST_CODING && marker <= LAST_CODING && marker != HUFFMAN &&
            (marker > PROGRESSIVE || bytes[at + 4] != 8))
            return DNT_FAIL(DNT_UNSUPPORTED, "a JPEG with %s, which is not supported",
                            marker >= ARITHMETIC   ? "arithmetic coding"
                            : marker > PROGRESSIVE ? "lossless or hierarchical coding"
                                                   : "more than 8 bits a sample");
        at += 2 + (bytes[at + 2] << 8 | bytes[at + 3]);
    }
    bool ends = at < file->size && memmem(bytes + at, file->size - at, "\xFF\xD9", 2);
    return ends ? DNT_OK : DNT_FAIL(DNT_BAD_FILE, "the JPEG is cut short");
}

/* What phones and scanners write, and stb_image does not read. */
static const char *foreign_encoding(const buffer *file) {
    const char *start = (const char *)file->bytes;
    if (file->size < 12) return NULL;
    if (memcmp(start + 8, "WEBP", 4) == 0) return "WebP";
    if (memcmp(start + 4, "ftyp", 4) == 0) return "HEIC, AVIF or video";
    return memcmp(start, "II*", 4) == 0 || memcmp(start, "MM\0*", 4) == 0 ? "TIFF" : NULL;
}

/* The least length of a format without an end marker, whose missing rows stb_image would make up.
 */
static size_t promised_bytes(const buffer *file, dnt_picture claimed, int channels) {
    uint32_t stated = 0;
    if (starts_with(file, "BM")) memcpy(&stated, file->bytes + 2, sizeof stated);
    bool is_pnm = starts_with(file, "P5") || starts_with(file, "P6");
    return is_pnm ? (size_t)claimed.width * claimed.height * channels : stated;
}

static dnt_status check_file(const buffer *file) {
    if (file->size == 0) return DNT_FAIL(DNT_BAD_FILE, "the file is empty");
    if (foreign_encoding(file))
        return DNT_FAIL(DNT_UNSUPPORTED, "%s is not supported; convert it to JPEG or PNG",
                        foreign_encoding(file));
    if (is_jpeg(file)) DNT_TRY(check_jpeg(file));
    dnt_picture claimed = {.pixels = file->bytes};
    int channels;
    /* Where this fails, so will decoding, with a better reason. */
    if (!stbi_info_from_memory(file->bytes, (int)file->size, &claimed.width, &claimed.height,
                               &channels))
        return DNT_OK;
    /* A BMP that runs top down has a negative height. */
    if (claimed.height > INT32_MIN) claimed.height = abs(claimed.height);
    DNT_TRY(dnt_check_picture(&claimed));
    return file->size < promised_bytes(file, claimed, channels)
               ? DNT_FAIL(DNT_BAD_FILE, "the file is cut short")
               : DNT_OK;
}

static dnt_status read_all(FILE *stream, buffer *file) {
    for (file->size = 0; !feof(stream);) {
        if (file->size > 1 << 30)
            return DNT_FAIL(DNT_BAD_FILE, "picture files are limited to 1 GB");
        DNT_TRY(reserve_bytes(file, file->size + (1 << 18)));
        file->size += fread(file->bytes + file->size, 1, 1 << 18, stream);
        if (ferror(stream)) return DNT_FAIL(DNT_BAD_FILE, "%m");
    }
    return DNT_OK;
}

dnt_status read_picture_file(frame *into) {
    FILE *stream = fopen(into->path, "rbe");
    if (!stream) return DNT_FAIL(DNT_BAD_FILE, "%m");
    dnt_status status = read_all(stream, &into->stored);
    fclose(stream);
    return status ? status : check_file(&into->stored);
}

/* From 1, which is upright, to 8. */
static int orientation_of(const buffer *file) {
    ExifData *exif = is_jpeg(file) ? exif_data_new_from_data(file->bytes, file->size) : NULL;
    if (!exif) return 1;
    ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    int value =
        entry && entry->size >= 2 ? exif_get_short(entry->data, exif_data_get_byte_order(exif)) : 1;
    exif_data_unref(exif);
    return value >= 1 && value <= 8 ? value : 1;
}

bool is_upright_jpeg(const frame *f) {
    return is_jpeg(&f->stored) && orientation_of(&f->stored) == 1;
}

static dnt_status turn_upright(frame *f, size_t channels, int orientation) {
    bool transposed = orientation >= 5,
         from_right = orientation == 2 || orientation == 3 || orientation >= 7,
         from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    size_t stored_width = f->picture.width, stored_height = f->picture.height;
    size_t width = transposed ? stored_height : stored_width,
           height = transposed ? stored_width : stored_height;
    const uint8_t *stored = f->decoded;
    uint8_t *upright = malloc(width * height * channels), *next = upright;
    if (!upright) return DNT_OUT_OF_MEMORY;
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++) {
            size_t column = transposed ? y : x, row = transposed ? x : y;
            if (from_right) column = stored_width - 1 - column;
            if (from_bottom) row = stored_height - 1 - row;
            for (size_t c = 0; c < channels; c++)
                *next++ = stored[(row * stored_width + column) * channels + c];
        }
    free(f->decoded);
    f->picture.pixels = f->decoded = upright;
    f->picture.width = (int)width;
    f->picture.height = (int)height;
    return DNT_OK;
}

dnt_status decode_picture(frame *f, int channels) {
    free(f->decoded);
    f->picture = (dnt_picture){.format = channels == 1   ? DNT_GRAY
                                         : channels == 3 ? DNT_RGB
                                                         : DNT_RGBA};
    f->picture.pixels = f->decoded =
        stbi_load_from_memory(f->stored.bytes, (int)f->stored.size, &f->picture.width,
                              &f->picture.height, NULL, channels);
    if (!f->decoded)
        return DNT_FAIL(DNT_BAD_FILE,
                        "cannot be decoded (%s); JPEG, PNG, BMP, GIF and PNM are supported",
                        stbi_failure_reason());
    DNT_TRY(dnt_check_picture(&f->picture));
    int orientation = orientation_of(&f->stored);
    return orientation == 1 ? DNT_OK : turn_upright(f, channels, orientation);
}
