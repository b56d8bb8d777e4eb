/* resize_image and the letterboxes. */
#include "hosts/common/hooks.h"

DNT_STOCK(resize_image);
DNT_STOCK(letterbox_image);
DNT_STOCK(letterbox_image_into);

static bool resize_into(image from, image to, dnt_hook_fit fit) {
    return dnt_hook_resize((dnt_host_image){from.w, from.h, from.c, from.data},
                           (dnt_host_image){to.w, to.h, to.c, to.data}, fit);
}

/* Without data if it is left to stock. */
static image resized(image from, int width, int height, dnt_hook_fit fit) {
    if (width < 1 || height < 1 || from.c < 1 || !dnt_hooks_everything()) return (image){0};
    image to = {width, height, from.c, (float *)malloc(sizeof(float) * width * height * from.c)};
    if (to.data && resize_into(from, to, fit)) return to;
    free(to.data);
    return (image){0};
}

image DNT_SCOPED(resize_image)(DNT_PASSED(const image) im, int w, int h) {
    image ours = resized(im, w, h, DNT_HOOK_STRETCH);
    return ours.data ? ours : dnt_stock_resize_image(im, w, h);
}

image DNT_SCOPED(letterbox_image)(DNT_PASSED(const image) im, int w, int h) {
    image ours = resized(im, w, h, DNT_HOOK_LETTERBOX);
    return ours.data ? ours : dnt_stock_letterbox_image(im, w, h);
}

void DNT_SCOPED(letterbox_image_into)(DNT_PASSED(const image) im, int w, int h,
                                      DNT_PASSED(image) boxed) {
    if (boxed.w != w || boxed.h != h || !dnt_hooks_everything() ||
        !resize_into(im, boxed, DNT_HOOK_LETTERBOX_KEEPING_BORDER))
        dnt_stock_letterbox_image_into(im, w, h, boxed);
}
