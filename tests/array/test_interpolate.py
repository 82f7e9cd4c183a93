"""cupyx.scipy.interpolate against SciPy."""

import numpy as np
import pytest
from beside_scipy import cases, check, check_refusal, refusals

import clearwing.array as cp
from clearwing.array.cupyx.scipy.interpolate import InterpolatedUnivariateSpline
from clearwing.array.cupyx.scipy.spatial import _neighbors

# Points inside and outside `t`, and a grid's.
AT = {
    "q": np.linspace(-0.5, 7, 12).reshape(3, 4),
    "p": np.random.default_rng(1).uniform(0, 6, (20, 2)),
}


@cases(
    """
PPoly(m[:4, :8], t)(q)
""",
    """
s = PPoly(m[:4, :8], t); s(q, 2, False), s(q, 0, "periodic"), s.derivative(2).c
PPoly(m[:4, :8], t).antiderivative(2).c
s = PPoly(cube[:, :8], t[::-1]); s(q), s(q, 1, False)
s = PPoly(cube[:, :8], t); s.integrate(1, 9), s.integrate(9, -8, "periodic")
s = BPoly(cube[:, :8], t); s(q), s(q, 1), s.antiderivative()(q), s.integrate(1, 2)
s = BPoly(m[:4, :8], t); s.extend(k[:, :2], t[:2] + 9); s(q * 2), PPoly.from_bernstein_basis(s).c
s = PPoly(m[:3, :8], t); s.extend(k[:, :2], t[:2] - 9); s(q), BPoly.from_power_basis(s).c
BPoly.from_derivatives(t, m[:, :3]).c, PPoly.from_spline(BSpline(t, v, 2))(q)
s = NdPPoly(x[:96].reshape(2, 3, 8, 2), (t, t[:3])); s(p, (0, 1)), s.integrate([(0, 2), (1, 3)])
CubicHermiteSpline(t, m, m * 2)(q), pchip(t, m.T, 1)(q), pchip_interpolate(t[:2], v[:2], q, [0, 1])
Akima1DInterpolator(t, m)(q), Akima1DInterpolator(t, i, method="makima", extrapolate=True)(q)
[CubicSpline(t[:n], m[:n], 0, ends).c for n in (2, 4, 9) for ends in ("natural", "clamped")]
[CubicSpline(t[:n], z[:n])(q) for n in (2, 3, 9)]
CubicSpline(t, x[:9], bc_type=((2, 1), "not-a-knot")).c
r = xp.arange; [CubicSpline(r(n) ** 1.1, x[r(n) % (n - 1)], 0, "periodic")(q) for n in (2, 3, 99)]
""",
)
def test_pieces(source):
    check("interpolate", source, **AT)


@cases(
    """
BSpline(t, v[:6], 2)(q)
""",
    """
s = BSpline(t, m.T, 2, "periodic", 1); s(q), s(q, 1, False), s(q, 3), s.integrate(-3, 9)
s = BSpline(t, v[:5], 3); s.derivative(2)(q), s.antiderivative(2)(q), s.integrate(-1, 9, False)
BSpline.basis_element(t[:4])(q), BSpline.design_matrix(q[1], t, 2, True).toarray()
[make_interp_spline(t, m, degree)(q) for degree in range(6)]
[make_interp_spline(t, z[:9], 3, bc_type=ends).c for ends in ("natural", ([(1, 2)], [(2, 1)]))]
[make_interp_spline(t, m[xp.arange(9) % 8], degree, bc_type="periodic")(q) for degree in (2, 3)]
make_interp_spline(xp.arange(200) ** 1.1, x)(q * 9), splder(BSpline(t, v, 2)).t
y[[50, 150]] = 1e9; make_lsq_spline(xp.linspace(t[2], t[6], 200), x, t, 2, abs(y)).c
make_lsq_spline(xp.linspace(t[2], t[6], 200), f.T + x[0], t, 2, abs(y)).c
s = NdBSpline((t, t[:6]), cube[0, :6], (2, 1)); s(p), s(p, nu=(1, 0), extrapolate=False)
""",
)
def test_bsplines(source):
    check("interpolate", source, **AT)


@cases(
    """
interpn((t, t), m[:, :9], p, fill_value=None, bounds_error=False)
""",
    """
[interp1d(t, m, kind, 0, fill_value="extrapolate")(q) for kind in ("linear", "nearest")]
[interp1d(t, m, kind, 0, fill_value="extrapolate")(q) for kind in ("previous", "next")]
[interp1d(t[::-1], m.T, kind, -1, True, False, (1, 2))(q) for kind in ("zero", "cubic")]
[interpn((-t, -t), m[:, :9], -p, how, False, 9) for how in ("linear", "nearest", "pchip")]
RegularGridInterpolator((t[:3], xp.arange(90)), cube, bounds_error=False)((q / 3, q * 9))
t[4] = t[3]; interp1d(t, x[:9])(t), interp1d(t, m, axis=0)(t), interp1d(t, f[0, :9] // 1)(t)
s = CubicSpline(t, x[:9]); t += 1; s(t)
x[3] = -np.inf; interp1d(t, x[:9])(t[1:] - 0.1)
u = xp.logspace(-3, 3, 99); CubicSpline(u, u**4)(u[1:] * 0.9) / u[1:] ** 4
u = xp.linspace(0, 60, 99); s = CubicSpline(u, np.e**-u); s.integrate(50, 40), s.integrate(45, 45.1)
u = xp.linspace(0, 60, 99); InterpolatedUnivariateSpline(u, xp.exp(-u)).integral(40, 50)
x[3] = np.nan; interp1d(t, x[:9])(t), BSpline(t, v, 2)([[t[3], t[4]]])
barycentric_interpolate(t, m, q), barycentric_interpolate(t, m.T, t, 1)
krogh_interpolate(t[[0, 0, 0, 1, 2, 2]], m[:6], q, [0, 2]), KroghInterpolator(t, m.T, 1)(q)
NearestNDInterpolator(m[:, :2] * 3, z[:9], True)(p[:, 0], p[:, 1])
[RBFInterpolator(m[:, :2], m, None, 0.1, n, 0.7)(p) for n in ("thin_plate_spline", "gaussian")]
LinearNDInterpolator(p, cube[0, :20])(m[:, :2] * 2 + 3), LinearNDInterpolator(p, z[:20], 7, True)(p)
CloughTocher2DInterpolator(p, cube[0, :20], 9, 1e-14)(x.reshape(-1, 2) * 2 + 3)
RBFInterpolator(p, z[:20], 9, kernel="quintic")(m[:, :2] + 3)
""",
)
def test_grids_and_scattered_points(source):
    check("interpolate", source, **AT)


@pytest.mark.long
@pytest.mark.parametrize(
    "spline",
    [
        "UnivariateSpline(u, xp.sin(u * 2) + x / 9, s=2)",
        "UnivariateSpline(u, x, abs(y) + 0.5, k=2, s=40, ext='const')",
        "UnivariateSpline(u, u + x / 9, ext=1)",
        "InterpolatedUnivariateSpline(t, x[:9], bbox=[-1, 9], k=4)",
        "LSQUnivariateSpline(u, x, t[2:6])",
    ],
)
def test_fitpacks_splines(spline):
    uses = "s.get_knots(), s.get_coeffs(), s(q), s.derivative()(q)"
    uses += ", s.integral(-2, 3), s.derivatives(2)"
    check("interpolate", f"u = xp.linspace(0, 6, 200); s = {spline}; {uses}", 1e-8, **AT)


@pytest.mark.long
def test_a_spline_on_a_grid_is_a_spline_along_each_axis():
    """SciPy's own solves for it only to a loose tolerance."""
    ours = 'RegularGridInterpolator((t, t), m[:, :9], "cubic", False, None)(p[0])'
    theirs = "make_interp_spline(t, make_interp_spline(t, m[:, :9])(p[0, 0]))(p[0, 1:])"
    check("interpolate", f"{theirs} if xp is np else {ours}", **AT)


@refusals("""
CubicSpline(t, x) | ValueError | as long as
BSpline(t, v, 4) | ValueError | at least 10 knots
make_interp_spline(t, t, bc_type=42) | ValueError | boundary condition
PPoly(m, t) | ValueError | do not suit
interp1d(t, t, "wiggly") | NotImplementedError | wiggly
RBFInterpolator(m, t, kernel="gaussian") | ValueError | epsilon
UnivariateSpline(t, t, k=6) | ValueError | k should be
interpn((t, t), m, m) | ValueError | shapes
""")
def test_bad_input_is_named(source, error, words):
    check_refusal("interpolate", source, error, words)


def test_nearest_points_are_found_a_few_at_a_time(monkeypatch):
    shapes, measure = [], _neighbors.distance.minkowski

    def noted(*arguments):
        shapes.append((result := measure(*arguments)).shape)
        return result

    monkeypatch.setattr(_neighbors, "_ELEMENTS", 90)
    monkeypatch.setattr(_neighbors.distance, "minkowski", noted)
    check("interpolate", "NearestNDInterpolator(m[:, :2] * 3, x[:9])(p)", **AT)
    assert max(map(np.prod, shapes)) == 90


@pytest.mark.slow
def test_an_interpolating_spline_takes_samples_that_nearly_coincide():
    x, between = np.linspace(0, 1, 40), np.linspace(0, 1, 200)
    x[20] = x[19] + 1e-10
    spline = InterpolatedUnivariateSpline(cp.asarray(x), cp.asarray(np.sin(5 * x)))
    np.testing.assert_allclose(spline(cp.asarray(between)).get(), np.sin(5 * between), atol=1e-4)
