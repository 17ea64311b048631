"""The benchmark's expressions, each written once. `Case.function` binds `xp` to a library."""

from typing import Any

xp: Any = None
Tensor = Any


def axpy(a: float, x: Tensor, y: Tensor) -> Tensor:
    return a * x + y


def in_range(x: Tensor, low: float, high: float) -> Tensor:
    return (x > low) & (x < high)


def multiply_add(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return a * b + c


def normalise_image(pixels: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    return (xp.astype(pixels, xp.float32) - mean) * scale


def laplacian(centre: Tensor, up: Tensor, down: Tensor, left: Tensor, right: Tensor) -> Tensor:
    return up + down + left + right - 4.0 * centre


def butterfly(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    return a + b, a - b


def squared_error(a: Tensor, b: Tensor) -> Tensor:
    d = a - b
    return xp.sum(d * d, axis=0)


def row_range(x: Tensor) -> tuple[Tensor, Tensor]:
    return xp.min(x, axis=1), xp.max(x, axis=1)


def mean_ignoring_nan(x: Tensor) -> Tensor:
    return xp.mean(x, axis=1, nan="ignore")


def any_above(x: Tensor, limit: float) -> Tensor:
    return xp.any(x > limit, axis=0)


def softmax(x: Tensor) -> Tensor:
    e = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    return e / xp.sum(e, axis=1, keepdims=True)


def log_softmax(x: Tensor) -> Tensor:
    d = x - xp.max(x, axis=1, keepdims=True)
    return d - xp.log(xp.sum(xp.exp(d), axis=1, keepdims=True))


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    d = x - xp.mean(x, axis=1, keepdims=True)
    return d * xp.rsqrt(xp.mean(d * d, axis=1, keepdims=True) + 1e-5) * weight + bias


def residual_rms_norm(x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    h = x + residual
    return h, h * xp.rsqrt(xp.mean(h * h, axis=1, keepdims=True) + 1e-5) * weight


def standardise_columns(x: Tensor) -> Tensor:
    return (x - xp.mean(x, axis=0, keepdims=True)) / xp.std(x, axis=0, keepdims=True)


def gelu_with_bias(x: Tensor, bias: Tensor) -> Tensor:
    return xp.gelu(x + bias)


def adam(p: Tensor, g: Tensor, m: Tensor, v: Tensor, rate: float) -> tuple[Tensor, ...]:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * (g * g)
    return p - rate * m / (xp.sqrt(v) + 1e-8), m, v


def black_scholes(
    spot: Tensor, strike: Tensor, years: Tensor, rate: Tensor, volatility: Tensor
) -> tuple[Tensor, Tensor]:
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * volatility * volatility) * years) / spread
    n1 = 0.5 + 0.5 * xp.erf(d1 * 0.5**0.5)
    n2 = 0.5 + 0.5 * xp.erf((d1 - spread) * 0.5**0.5)
    discounted = strike * xp.exp(-rate * years)
    call = spot * n1 - discounted * n2
    return call, call - spot + discounted


def haversine(lat1: Tensor, lon1: Tensor, lat2: Tensor, lon2: Tensor) -> Tensor:
    north = xp.sin((lat2 - lat1) * 0.5)
    east = xp.sin((lon2 - lon1) * 0.5)
    return 12742.0 * xp.asin(xp.sqrt(north * north + xp.cos(lat1) * xp.cos(lat2) * (east * east)))


def distances(p: Tensor, q: Tensor) -> Tensor:
    d = p - q
    return xp.sqrt(xp.sum(d * d, axis=2))
