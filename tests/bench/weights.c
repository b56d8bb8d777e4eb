/* Generates weights for a cfg: weights CFG PICTURE OUT. */
#include "support/generate.h"

#include <stb/stb_image.h>
#include <stdio.h>

int main(int count, char **words) {
    if (count != 4) {
        fputs("usage: weights CFG PICTURE OUT\n", stderr);
        return 2;
    }
    dnt_picture picture = {0};
    picture.pixels = stbi_load(words[2], &picture.width, &picture.height, NULL, 3);
    if (!dnt_check_picture(&picture) && !generate_weights(words[1], picture, words[3])) return 0;
    fprintf(stderr, "%s\n", dnt_error());
    return 1;
}
