/** `T` is the real type and `Z` its vector of two. `$` starts a function's name. */
export const algorithms = `
static T $creal(Z z) { return z.x; }
static T $cimag(Z z) { return z.y; }
static T $carg(Z z) { return atan2(z.y, z.x); }
static bool $isinf(Z z) { return isinf(z.x) || isinf(z.y); }
static bool $isfinite(Z z) { return isfinite(z.x) && isfinite(z.y); }
static bool $iszero(Z z) { return z.x == 0 && z.y == 0; }
static T $larger(Z z) { return fmax(fabs(z.x), fabs(z.y)); }
static Z $scaled(Z z, int exponent) { return (Z)(ldexp(z.x, exponent), ldexp(z.y, exponent)); }

/* The exponent of the larger part. Scaling by it keeps what follows in range. */
static int $exponent(Z z) { return $isfinite(z) && !$iszero(z) ? ilogb($larger(z)) : 0; }

static T $cabs(Z z) { return $isinf(z) ? INFINITY : hypot(z.x, z.y); }
static Z $cproj(Z z) { return $isinf(z) ? (Z)(INFINITY, copysign((T)0, z.y)) : z; }
static Z $cpolar(T radius, T angle) {
  return (Z)(radius * cos(angle), angle == 0 ? copysign((T)1, radius) * angle : radius * sin(angle));
}

/* An infinite number as one of ones and zeros that points the same way. Of any other, NaN becomes 0. */
static Z $direction(Z z) {
  Z size = $isinf(z) ? (Z)(isinf(z.x) != 0, isinf(z.y) != 0) : (Z)(isnan(z.x) ? 0 : z.x, isnan(z.y) ? 0 : z.y);
  return copysign(size, z);
}

static Z $product(Z z, Z w) { return (Z)(z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x); }

static Z $cmul(Z z, Z w) {
  Z result = $product(z, w);
  if ($isfinite(result)) return result;
  if ($isfinite(z) && $isfinite(w)) {
    int ez = $exponent(z), ew = $exponent(w);
    return $scaled($product($scaled(z, -ez), $scaled(w, -ew)), ez + ew);
  }
  if (isnan(result.x) && isnan(result.y) && ($isinf(z) || $isinf(w)))
    return (T)INFINITY * $product($direction(z), $direction(w));
  return result;
}

static Z $cdiv(Z z, Z w) {
  if ($iszero(w)) return copysign((T)INFINITY, w.x) * z;
  Z mirrored = (Z)(w.x, -w.y);
  if ($isinf(z) && $isfinite(w)) return (T)INFINITY * $product($direction(z), mirrored);
  if ($isinf(w) && $isfinite(z)) return (T)0 * $product(z / 2, $direction(mirrored));
  int ez = $exponent(z), ew = $exponent(w);
  w = $scaled(mirrored, -ew);
  return $scaled($product($scaled(z, -ez), w) / (w.x * w.x + w.y * w.y), ez - ew);
}

/* Up to here, exp is finite. */
static T $exp_limit(void) { return (LIMIT_MAX_EXP - 1) * M_LN2; }

/* factor * exp(x), which can be finite where exp(x) is not. */
static Z $times_exp(Z factor, T x) {
  if (!(x > $exp_limit())) return factor * exp(x);
  T root = exp(x / 4);
  return factor * root * root * root * root;
}

static Z $cexp(Z z) {
  if (z.y == 0) return (Z)(exp(z.x), z.y);
  if (isinf(z.x) && !isfinite(z.y)) return z.x < 0 ? (Z)(0, 0) : (Z)(z.x, NAN);
  return $times_exp((Z)(cos(z.y), sin(z.y)), z.x);
}

/* (a sinh x, b cosh x) */
static Z $hyperbolic(T a, T b, T x) {
  if (!(fabs(x) > $exp_limit())) return (Z)(a * sinh(x), b * cosh(x));
  T root = exp(fabs(x) / 4);
  return (Z)(x < 0 ? -a : a, b) * root / 2 * root * root * root;
}

static Z $csinh(Z z) {
  if (z.y == 0) return (Z)(sinh(z.x), z.y);
  if (!isfinite(z.y)) return (Z)(z.x == 0 || isinf(z.x) ? z.x : NAN, NAN);
  return $hyperbolic(cos(z.y), sin(z.y), z.x);
}

static Z $ccosh(Z z) {
  if (z.y == 0) return (Z)(cosh(z.x), copysign((T)1, z.x) * z.y);
  if (!isfinite(z.y)) return (Z)(isinf(z.x) ? INFINITY : NAN, z.x == 0 ? 0 : NAN);
  return $hyperbolic(sin(z.y), cos(z.y), z.x).yx;
}

static Z $ctanh(Z z) {
  if (z.y == 0) return (Z)(tanh(z.x), z.y);
  if (!isfinite(z.y)) return isinf(z.x) ? copysign((Z)(1, 0), z) : (Z)(z.x == 0 ? z.x : NAN, NAN);
  T sine = sin(z.y), cosine = cos(z.y);
  if (fabs(z.x) > 22) {
    T decay = exp(-fabs(z.x));
    return (Z)(copysign((T)1, z.x), 4 * sine * cosine * decay * decay);
  }
  T s = sinh(z.x);
  return (Z)(s * cosh(z.x), sine * cosine) / (s * s + cosine * cosine);
}

static Z $csin(Z z) { return $csinh(z.yx).yx; }
static Z $ccos(Z z) { return $ccosh((Z)(-z.y, z.x)); }
static Z $ctan(Z z) { return $ctanh(z.yx).yx; }

static Z $csqrt(Z z) {
  if (isinf(z.y)) return (Z)(INFINITY, z.y);
  if ($iszero(z)) return (Z)(0, z.y);
  int even = $exponent(z) & ~1;
  Z near_one = $scaled(z, -even);
  T large = ldexp(sqrt((fabs(near_one.x) + $cabs(near_one)) / 2), even / 2);
  T small = fabs(z.y) / (2 * large);
  return z.x < 0 ? (Z)(small, copysign(large, z.y)) : (Z)(large, copysign(small, z.y));
}

/* x^2 + y^2 - 1, where nearly all digits may cancel. No step before the last sum loses a bit. */
static T $norm_minus_one(Z z) {
  Z square = fma(z, z, (Z)(0)), rest = fma(z, z, -square);
  T terms[5] = {rest.x, rest.y, square.x, square.y, -1};
  for (int pass = 0; pass < 2; pass++) {
    for (int i = 1; i < 5; i++) {
      T sum = terms[i] + terms[i - 1], taken = sum - terms[i];
      terms[i - 1] = (terms[i] - (sum - taken)) + (terms[i - 1] - taken);
      terms[i] = sum;
    }
  }
  return terms[0] + terms[1] + terms[2] + terms[3] + terms[4];
}

static T $log_abs(Z z) {
  int exponent = $exponent(z);
  if ($larger(z) >= 0.5f && $larger(z) < 2) return log1p($norm_minus_one(z)) / 2;
  if (abs(exponent) < 60) return log($cabs(z));
  return log($cabs($scaled(z, -exponent))) + exponent * M_LN2;
}

static Z $clog(Z z) { return (Z)($log_abs(z), $carg(z)); }

static Z $cpow(Z z, Z w) {
  if ($iszero(w)) return (Z)(1, 0);
  if ($iszero(z) && w.x > 0) return (Z)(0, 0);
  return $cexp($cmul(w, $clog(z)));
}

/* Whether 1 vanishes beside it. */
static bool $isfar(Z z) { return $larger(z) > 1 / LIMIT_EPSILON; }

/* The real parts of asin z and acos z, and the imaginary part of asin z, by Kahan's formulas. */
static T3 $arcs(Z z) {
  if ($isfar(z))
    return (T3)(atan2(z.x, fabs(z.y)), atan2(fabs(z.y), z.x), copysign($log_abs(z) + M_LN2, z.y));
  if (z.x == 0) return (T3)(z.x, M_PI_2, asinh(z.y));
  Z minus = $csqrt((Z)(1 - z.x, -z.y)), plus = $csqrt((Z)(1 + z.x, z.y));
  return (T3)(
    atan2(z.x, minus.x * plus.x - minus.y * plus.y),
    2 * atan2(minus.x, plus.x),
    copysign(asinh(minus.x * plus.y - minus.y * plus.x), z.y));
}

static Z $casin(Z z) { return $arcs(z).xz; }
static Z $cacos(Z z) { return $arcs(z).yz * (Z)(1, -1); }
static Z $casinh(Z z) { return $arcs(z.yx).zx; }
static Z $cacosh(Z z) { return copysign($arcs(z).zy, (Z)(1, z.y)); }

static Z $catanh(Z z) {
  T x = fabs(z.x), y = fabs(z.y);
  Z result;
  if ($isinf(z)) result = (Z)(0, isnan(y) ? y : M_PI_2);
  else if (!$isfinite(z)) result = (Z)(x == 0 ? 0 : NAN, NAN);
  else if ($isfar(z)) result = (Z)($cdiv((Z)(1, 0), z).x, M_PI_2);
  else {
    bool at_pole = x == 1 && y < LIMIT_EPSILON;
    result.x = at_pole ? (M_LN2 - log(y)) / 2 : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    result.y = atan2(2 * y, 0 - $norm_minus_one(z)) / 2;
  }
  return copysign(result, z);
}

static Z $catan(Z z) { return $catanh(z.yx).yx; }
`;
