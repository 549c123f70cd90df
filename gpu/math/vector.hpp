#pragma once

#include <cmath>

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

template <class T>
struct Vec3 {
  T x{}, y{}, z{};

  POINTSERVE_HD T operator[](uint32_t axis) const { return axis == 0 ? x : axis == 1 ? y : z; }

  POINTSERVE_HD void set(uint32_t axis, T value) { (axis == 0 ? x : axis == 1 ? y : z) = value; }

  template <class U>
  POINTSERVE_HD Vec3<U> as() const {
    return {static_cast<U>(x), static_cast<U>(y), static_cast<U>(z)};
  }

  POINTSERVE_HD Vec3 operator-() const { return {-x, -y, -z}; }
  POINTSERVE_HD Vec3 operator+(Vec3 b) const { return {x + b.x, y + b.y, z + b.z}; }
  POINTSERVE_HD Vec3 operator-(Vec3 b) const { return {x - b.x, y - b.y, z - b.z}; }
  POINTSERVE_HD Vec3 operator*(T scale) const { return {x * scale, y * scale, z * scale}; }
  POINTSERVE_HD Vec3 operator/(T scale) const { return {x / scale, y / scale, z / scale}; }
  POINTSERVE_HD bool operator==(Vec3 b) const { return x == b.x && y == b.y && z == b.z; }
};

using Vec3f = Vec3<float>;
using Vec3d = Vec3<double>;

template <class T>
POINTSERVE_HD T dot(Vec3<T> a, Vec3<T> b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

template <class T>
POINTSERVE_HD Vec3<T> cross(Vec3<T> a, Vec3<T> b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <class T>
POINTSERVE_HD T squared_norm(Vec3<T> a) {
  return dot(a, a);
}

template <class T>
POINTSERVE_HD T norm(Vec3<T> a) {
  return std::sqrt(dot(a, a));
}

template <class T>
POINTSERVE_HD Vec3<T> lowest(Vec3<T> a, Vec3<T> b) {
  return {lesser(a.x, b.x), lesser(a.y, b.y), lesser(a.z, b.z)};
}

template <class T>
POINTSERVE_HD Vec3<T> highest(Vec3<T> a, Vec3<T> b) {
  return {greater(a.x, b.x), greater(a.y, b.y), greater(a.z, b.z)};
}

template <class T>
POINTSERVE_HD bool is_finite(Vec3<T> a) {
  return std::isfinite(a.x) && std::isfinite(a.y) && std::isfinite(a.z);
}

// An axis-aligned box, empty until it is given a point.
template <class T>
struct Box {
  static constexpr T kLargest = std::numeric_limits<T>::has_infinity
                                    ? std::numeric_limits<T>::infinity()
                                    : std::numeric_limits<T>::max();

  Vec3<T> min{kLargest, kLargest, kLargest};
  Vec3<T> max{-kLargest, -kLargest, -kLargest};

  POINTSERVE_HD void merge(const Box& other) {
    min = lowest(min, other.min);
    max = highest(max, other.max);
  }
  POINTSERVE_HD void add(Vec3<T> point) { merge({point, point}); }
};

}  // namespace pointserve::gpu
