/* Clang's CUDA prelude includes this header, which CUDA 13 no longer has. In its place goes what
 * nvcc declares and clang does not. */
#pragma once

template <class A, class B>
auto min(A a, B b) -> decltype(a + b);
template <class A, class B>
auto max(A a, B b) -> decltype(a + b);
template <class T>
__attribute__((device)) T __ldcg(const T *from); // NOLINT(bugprone-reserved-identifier)
