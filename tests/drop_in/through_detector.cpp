// AlexeyAB's C++ Detector: CFG WEIGHTS PICTURE
#include <cstdio>
#include <yolo_v2_class.hpp>

int main(int, char **words) {
    Detector detector(words[1], words[2]);
    for (const bbox_t &box : detector.detect(words[3], 0.5f))
        std::printf("box %u %u %u %u %u\n", 10 * box.obj_id, box.x, box.y, box.w, box.h);
}
