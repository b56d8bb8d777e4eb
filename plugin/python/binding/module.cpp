// The module's entry, and the way of errors and messages into Python.
#include "binding.h"

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <string>
#include <unistd.h>
#include <utility>
#include <vector>

namespace {

std::mutex messages_lock;
std::vector<std::pair<dnt_severity, std::string>> messages;

// Messages quote paths and files, which need not be UTF-8.
nb::object text_of(const char *text) {
    return nb::bytes(text).attr("decode")("utf-8", "backslashreplace");
}

PyObject *type_of(dnt_status status) {
    switch (status) {
    case DNT_BAD_ARGUMENT: return PyExc_ValueError;
    case DNT_BAD_FILE: return PyExc_OSError;
    case DNT_UNSUPPORTED: return PyExc_NotImplementedError;
    case DNT_NO_MEMORY: return PyExc_MemoryError;
    case DNT_NOT_FINITE: return PyExc_FloatingPointError;
    default: return PyExc_RuntimeError;
    }
}

} // namespace

nb::object exception_for(dnt_status status, const char *text,
                         std::initializer_list<const char *> files) {
    nb::handle type = type_of(status);
    for (const char *file : files)
        if (status == DNT_BAD_FILE && access(file, R_OK) != 0) {
            int number = errno;
            return type(number, text_of(text));
        }
    return type(text_of(text));
}

void raise_exception(nb::handle exception) {
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
    throw nb::python_error();
}

const char *path_of(const nb::bytes &path) {
    if (strlen(path.c_str()) != path.size()) throw nb::value_error("the path has a null byte");
    return path.c_str();
}

void keep_message(void *, dnt_severity severity, const char *text) {
    std::lock_guard<std::mutex> held(messages_lock);
    messages.emplace_back(severity, text);
}

// For plugin/media.
extern "C" void warn_user(const char *format, ...) {
    char text[5000];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    keep_message(nullptr, DNT_WARNING, text);
}

void log_messages() {
    decltype(messages) taken;
    {
        std::lock_guard<std::mutex> held(messages_lock);
        taken.swap(messages);
    }
    for (const auto &[severity, text] : taken) {
        // Logging hides notices by default, and nobody should miss that their GPU is not in use.
        bool warns = severity == DNT_WARNING || text.rfind("running on the CPU: ", 0) == 0;
        nb::module_::import_("logging")
            .attr("getLogger")("darknet_turbo")
            .attr(warns ? "warning" : "info")("%s", text_of(text.c_str()));
    }
}

NB_MODULE(_core, module) {
    // A detector that a daemon thread still holds at exit is no leak.
    nb::set_leak_warnings(false);
    module.attr("VERSION") = dnt_version();
    module.def(
        "set_threads", [](int count) { conclude(dnt_set_threads(count)); }, nb::arg("count"),
        "Sets the most threads that compute at once in this process; 0 is the default.");
    module.def("threads", dnt_threads, "The most threads that compute at once in this process.");
    bind_frames(module);
    bind_detector(module);
    bind_media(module);
}
