"""cupyx.scipy.signal against SciPy."""

import itertools

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
from beside_scipy import HOST, assert_close, cases, check, check_refusal, refusals

import clearwing
import clearwing.array as cp
from clearwing.array import _each
from clearwing.array.cupyx.scipy import signal
from clearwing.array.cupyx.scipy.signal import _kernels

long = pytest.mark.long


@cases(
    """
[convolve(x, w, mode) for mode in ("full", "same", "valid")]
convolve2d(m, k, "same", "symm"), correlate2d(m, k, "same", "symm")
fftconvolve(x[:58], v, "same")
[correlation_lags(n, m, mode) for n in (4, 5) for m in (2, 3, 8) for mode in ("same", "valid")]
""",
    """
[f(w, x, mode) for f in (convolve, correlate) for mode in ("full", "same", "valid")]
[f(k, m, mode) for f in (convolve, correlate, fftconvolve) for mode in ("full", "same", "valid")]
[f(m, k, "full", edge, 2) for f in (convolve2d, correlate2d) for edge in ("fill", "wrap", "symm")]
[f(k, m, mode) for f in (convolve2d, correlate2d) for mode in ("same", "valid")]
convolve(i, i[:3], method="fft"), convolve(i, i[:3], method="direct"), convolve(x[0], x[1])
correlate(z, z[:50], "same", "fft"), correlate2d(m, k * 1j)
[fftconvolve(f, f[:1, :9], mode, axes=1) for mode in ("full", "same", "valid")]
fftconvolve(x, y[:190], "valid"), fftconvolve(x[:0], y), fftconvolve(m[:, :1], m[:1], "same")
[oaconvolve(xp.tile(x, 9), v, mode) for mode in ("full", "same", "valid")]
oaconvolve(k, xp.tile(m, (90, 1))), oaconvolve(xp.tile(f, 5), f[:, :9], axes=1), oaconvolve(m, k)
u = xp.tile(x, 100); u[9] = np.nan; convolve(u, y, "same")
deconvolve(x[:12], xp.array([2.0, 1, 0.5]))
""",
)
def test_convolution(source):
    check("signal", source)


@cases(
    """
sosfilt(butter(4, 0.2, output="sos"), cube, 1, xp.ones((2, 3, 2, 4)))
lfilter(v, 2, x), lfilter(*butter(2, 0.3), x, zi=w[:2])
sosfiltfilt(butter(4, 0.2, output="sos"), x)
upfirdn(v, x, 3, 2), resample_poly(x, 2, 3)
""",
    """
lfilter(v, 2, cube, 1), lfilter(w[:1], [1, -0.5], i)
lfilter([1, 2j], [2, 0.5j, 0.1], z), lfilter(f[0, :2], f[0, :2] * 0 + 1, f[:, :20])
lfilter([1, 1], np.r_[1, np.zeros(69), -0.5], x, zi=y[:70])
sosfilt(butter(3, 0.2, output="sos").astype("f"), f), sosfilt(butter(30, 0.4, output="sos"), x)
[filtfilt(*butter(3, 0.3), cube, 1, kind) for kind in ("odd", "even", "constant", None)]
[filtfilt(*butter(3, 0.3), cube, 1, method="gust", irlen=n) for n in (None, 40)]
filtfilt(v, 1, x, padlen=5), sosfiltfilt(butter(3, 0.3, output="sos"), cube, 1)
[upfirdn(x[:41], w, 2, 3, mode=mode) for mode in ("wrap", "edge", "smooth", "symmetric", "line")]
[upfirdn(x[:41], w, 2, 3, mode=mode) for mode in ("reflect", "antisymmetric", "antireflect")]
upfirdn(w, cube, 1, 4, 1, cval=2), upfirdn(w[:2], z, 5), upfirdn(f[0, :5], f, 2, 2)
[resample_poly(cube, 3, 2, 1, padtype=kind) for kind in ("mean", "median", "maximum", "line")]
resample_poly(f, 1, 3, 1), resample_poly(x, 4, 2, window=w), resample_poly(x, 2, 2)
[decimate(x, 3, None, kind, zero_phase=flag) for kind in ("iir", "fir") for flag in (True, False)]
[resample(s[:n], num) for s in (x, z) for n in (8, 9) for num in (1, 2, 5, 6, 8, 12, 13)]
resample(cube, 64, x, 1, "hann"), resample(z, 50, window=y, domain="freq"), resample(f, 80, axis=1)
medfilt(x, 5), medfilt2d(m, (3, 5)), order_filter(i, xp.eye(3), 1), wiener(m), wiener(x, 5, 0.3)
[savgol_filter(cube, n, 3, d, 0.5, 1) for n, d in ((7, 0), (8, 1), (9, 2))]
savgol_filter(x.astype("e"), 5, 2), savgol_filter(i.astype("b"), 5, 2)
savgol_filter(f, 5, 2, mode="mirror"), savgol_filter(x, 5, 2, mode="constant", cval=1)
detrend(cube, 1, bp=[10, 11, 50]), detrend(f), detrend(i, 0, "constant"), detrend(z)
""",
)
def test_filters(source):
    check("signal", source)


@pytest.mark.parametrize("shape", ["cpu", "gpu"])
def test_a_long_line_is_cut_into_chunks_that_agree_with_one_pass(shape, monkeypatch):
    monkeypatch.setattr(_each, "is_cpu", lambda device: shape == "cpu")
    items, launch = [], _each.launch
    monkeypatch.setattr(_each, "launch", lambda *a, **k: (items.append(a[2]), launch(*a, **k)))
    sos, x = scipy.signal.butter(4, 0.2, output="sos"), np.tile(HOST["x"], (3, 100))[:, 3:]
    x[1, 9000] = np.nan
    zi = np.ones((2, 3, 2))
    assert_close(signal.sosfilt(sos, cp.asarray(x), zi=zi), scipy.signal.sosfilt(sos, x, zi=zi))
    assert items[0] > 4 * len(x)


def test_a_filter_that_never_forgets_carries_its_state_between_launches(monkeypatch):
    monkeypatch.setattr(_kernels, "_LONGEST_TASK", 100)
    check("signal", "lfilter([1, 1, 0], [1, 0, -1], x, zi=w[:2])")


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [(2, 2), *(pytest.param(*n, marks=long) for n in ((4, 0), (0, 3), (1, 30)))],
)
def test_cupys_state_is_the_last_inputs_and_outputs(inputs, outputs):
    x, b, a = HOST["x"], HOST["v"][: inputs + 1], np.append(2, HOST["y"][:outputs] / 9)
    y = scipy.signal.lfilter(b, a, x)
    state = signal.lfiltic(b, a, y[49::-1], x[49::-1])
    for part in (slice(50, 51), slice(51, 200)):
        got, state = signal.lfilter(b, a, cp.asarray(x[part]), zi=state)
        assert_close(got, y[part])
    assert_close(state, np.r_[x[200 - inputs :], y[200 - outputs :]])
    settled = signal.lfilter(b, a, cp.ones(9), zi=signal.lfilter_zi(b, a))[0]
    assert_close(settled, np.full(9, b.sum() / a.sum()))


def test_sections_stream_with_cupys_state():
    sos, x = scipy.signal.butter(4, 0.2, output="sos"), np.tile(HOST["x"], 100)
    first, state = signal.sosfilt(sos, cp.asarray(x[:19000]), zi=signal.sosfilt_zi(sos))
    assert state.shape == (2, 4)
    y = cp.concatenate([first, signal.sosfilt(sos, cp.asarray(x[19000:]), zi=state)[0]])
    assert_close(y, scipy.signal.sosfilt(sos, x, zi=scipy.signal.sosfilt_zi(sos))[0])


def test_many_channels_take_one_launch():
    sos, x = scipy.signal.butter(4, 0.2, output="sos"), cp.asarray(np.tile(HOST["x"], (300, 1)))
    state = cp.asarray(np.zeros((300, 2, 2))).transpose(1, 0, 2)
    signal.sosfilt(sos, x, zi=state)[0].get()
    before = clearwing.stats()["launches"]
    y, _ = signal.sosfilt(sos, x, zi=state)
    y.get()
    assert clearwing.stats()["launches"] - before <= 2


@cases(
    """
welch(x, 8, nperseg=64)
""",
    """
welch(f, nperseg=33, nfft=40, scaling="spectrum", average="median", detrend="linear")
welch(z, window=v, noverlap=2), welch(cube, axis=1, nperseg=16, return_onesided=False)
csd(x, y[:150], nperseg=32, average="median"), coherence(x, y, nperseg=32), welch(x[:0])
periodogram(x), periodogram(cube, 2, "hann", 64, axis=1), periodogram(v, nfft=16)
welch(x, nperseg=32, detrend=lambda s: s - s[..., :1])
[spectrogram(cube, nperseg=16, axis=1, mode=mode) for mode in ("psd", "complex", "magnitude")]
[spectrogram(z, nperseg=16, return_onesided=False, mode=mode) for mode in ("angle", "phase")]
[stft(x, nperseg=30, noverlap=23, boundary=edge) for edge in ("zeros", "odd", "constant", None)]
istft(stft(x, nperseg=30, noverlap=23)[2], nperseg=30, noverlap=23)
istft(stft(f, nperseg=32, scaling="psd")[2], scaling="psd")[1]
istft(stft(cube, nperseg=16, axis=1)[2], freq_axis=1)[1]
check_COLA("hann", 30, 15), check_COLA("hann", 30, 7)
check_NOLA("hann", 30, 7), check_NOLA("hann", 8, 0)
hilbert(x), hilbert(f, 63), hilbert(m, axis=0), hilbert2(m), hilbert2(m, 8)
czt(x[:37]), czt(m, 5, 0.99 + 0.1j, 1.1j, axis=0), czt_points(5), czt_points(4, 1j, 2)
zoom_fft(x, [0.1, 0.4], 30), zoom_fft(x, 3, 9, fs=10, endpoint=True), ZoomFFT(9, 0.5).points()
lombscargle(t, x[:9], t), lombscargle(t, x[:9], t, normalize=True), vectorstrength(x, t)
freqz(*butter(4, 0.3), 16), freqz(v, worN=t, fs=20), freqz(v, 1, 9, include_nyquist=True)
freqz_sos(butter(4, 0.3, output="sos"), 16, True), freqz_zpk(*butter(4, 0.3, output="zpk"), 16)
group_delay(butter(2, 0.3), t / 3), freqs(v, w, 9), freqs_zpk(z[:2], z[2:5], 2, t)
""",
)
def test_spectra(source):
    check("signal", source)


@cases(
    """
find_peaks(xp.round(x * 3), plateau_size=1)
""",
    """
find_peaks(x, height=(0, 2), threshold=0.1, distance=4, prominence=0.5, width=(1, 9), wlen=21)
find_peaks(x, height=y), find_peaks(x[:2], width=1, distance=2), find_peaks(x, prominence=(None, 1))
p = find_peaks(x)[0]; peak_prominences(x, p), peak_widths(x, p, 1), peak_widths(x, p, 0.3, wlen=5)
argrelmax(m, 1, 2), argrelmin(x, mode="wrap"), argrelextrema(i, xp.greater_equal)
""",
)
def test_peaks(source):
    check("signal", source)


def test_peaks_whose_walks_cross_blocks():
    walk = np.random.default_rng(1).normal(size=5000).cumsum()
    check("signal", "find_peaks(walk, width=0, rel_height=0.9)", walk=walk)


@long
def test_a_long_slope_of_peaks_is_thinned_in_order():
    slope = np.arange(3000) % 2 * np.linspace(1, 2, 3000)
    check(
        "signal", "find_peaks(slope, distance=5), find_peaks(slope[::-1], distance=3)", slope=slope
    )


WINDOWS = """barthann bartlett blackman blackmanharris bohman boxcar cosine flattop hamming hann
lanczos nuttall parzen triang taylor tukey exponential""".split()  # noqa: SIM905


@long
@pytest.mark.parametrize(
    "window",
    [
        *WINDOWS,
        *(("kaiser", 9), ("gaussian", 2), ("general_gaussian", 1.5, 3), ("chebwin", 60), 4.0),
        *(("general_cosine", [1, 2, 3]), ("general_hamming", 0.7), ("tukey", 0), ("tukey", 2)),
    ],
    ids=str,
)
def test_windows(window):
    for length, is_periodic in itertools.product((1, 10, 11), (False, True)):
        check("signal", f"get_window({window!r}, {length}, {is_periodic})")


@cases(
    """
[isinstance(wn, xp.ndarray) or xp is np for _, wn in [cheb1ord(0.2, 0.3, 1, 40)]]
butter(3, xp.array([0.1, 0.4]), "band"), firwin(9, 0.3), buttord(0.2, 0.3, 1, 40), tf2zpk(w, v)
""",
    """
windows.kaiser_bessel_derived(10, 4), windows.exponential(9, 2, 3, False), windows.hann(0)
sawtooth(x * 9, 0.3), square(x * 9, y), gausspulse(x / 900, retquad=True, retenv=True)
[chirp(t, 1, 4, 3, kind, 20) for kind in ("linear", "quadratic", "logarithmic", "hyperbolic")]
chirp(t, 1, 4, 3, "q", vertex_zero=False, complex=True), sweep_poly(t, [0.1, 1, 2], 9)
unit_impulse(5), unit_impulse((3, 4), "mid"), unit_impulse((3, 4), 2), gausspulse("cutoff")
""",
)
def test_design_and_waveforms(source):
    check("signal", source)


@cases(
    "",
    """
cspline1d(f[0]), qspline1d(i[0].astype("b"))
cspline1d(x), qspline1d(v), cspline1d_eval(v, x * 9, 2, 1), qspline1d_eval(v, x * 9)
gauss_spline(x, 3)
symiirorder1(x, 2, 0.5), symiirorder1(f, 2, -0.3, 1e-3), sepfir2d(m, v[:5], w[:3])
max_len_seq(5), max_len_seq(8, length=700), max_len_seq(4, [0, 1, 1, 0], 9, [1, 2])
[max_len_seq(bits, length=70)[0] for bits in range(2, 33)]
lsim(([1, 2], [1, 2, 1]), x, xp.arange(200) / 9 + 1, w[:2])
lsim(([1], [1, 1]), x, xp.arange(200.0), interp=False)
s = lti([1], [1, 0.4, 2]); s.impulse(), s.step(N=9), s.bode(t), s.poles, s.to_ss().A
freqresp(lti([1], [1, 0.4, 2]).to_ss(), n=9)
s = lti([1], [1, 0.4, 2]).to_discrete(0.1); s.impulse(), s.step(), s.bode(t / 3), s.output(x, None)
dlsim((k[:, :3] / 3, m[:3, :2], m[:2, :3], m[:2, :2], 0.5), m[:, :2], t, v[:3])
s = StateSpace(k[:, :3], k[:, :1], k[:1, :3], 1); (s * s - 2 * s).C, isinstance(s, lti)
s = StateSpace(k[:, :3], m[:3, :1], m[:1, 1:4], 1); s.A[0, 0] = 5; s.B *= 2; s.A, s.to_tf().num
a = -np.eye(1); s = StateSpace(a, 1, 1, 0); s.A; a[0] = -5; s.step(); xp.asarray(a)
dlsim((np.ones(6), np.poly([1e-3] * 6), 1), x), dlsim(([1, 1, 1], [1, 0, 0, 1e-40], 1), x)
lsim(([1e-32], butter(8, 1e-4, analog=True)[1]), x, xp.arange(200) * 10.0)[1]
lsim(butter(8, 6e3, analog=True), x, xp.arange(200) / 4e4)[1]
decimate(x, 2, ftype=dlti(*butter(3, 0.4)))
place_poles(k[:, :3], m[:3, :1], [-1, -2, -3]).gain_matrix
""",
)
def test_splines_and_systems(source):
    check("signal", source)


@long
def test_smoothing_splines_solve_their_equations_on_a_mirrored_image():
    def band(size, weights):
        return scipy.ndimage.convolve1d(np.eye(size), weights, 0)

    image, smooth = HOST["m"], np.array([0, 1, 4, 1, 0]) / 6 + 2 * np.array([1, -4, 6, -4, 1])
    rows, columns = (np.linalg.inv(band(size, smooth)) for size in image.shape)
    assert_close(signal.cspline2d(cp.asarray(image), 2), rows @ image @ columns.T)
    values = band(9, [1, 4, 1]) @ rows @ image @ (band(12, [1, 4, 1]) @ columns).T / 36
    assert_close(signal.spline_filter(cp.asarray(image), 2), values)
    wide = np.tile(image, (4, 4))
    check("signal", "cspline2d(wide, 0, 1e-12), qspline2d(wide, 0, 1e-12)", wide=wide)


@long
def test_wavelets():
    """SciPy has dropped these."""
    x, place = HOST["x"], (np.arange(30) - 14.5) / 3
    hat = (1 - place**2) * np.exp(-(place**2) / 2) * 2 / (3 * np.pi**0.25)
    wave = np.exp(5j * place - place**2 / 2) * np.pi**-0.25
    assert_close(signal.cwt(cp.asarray(x), signal.ricker, [3]), np.convolve(x, hat, "same")[None])
    assert_close(signal.morlet2(30, 3), wave / np.sqrt(3))
    assert_close(signal.morlet(30, s=place[-1] / 2 / np.pi, complete=False), wave)
    assert_close(signal.qmf(cp.array([1, 2, 3, 4])), np.array([4, -3, 2, -1]))


def test_scipys_own_functions_hand_our_arrays_over(command, tmp_path):
    (tmp_path / "program.py").write_text("""
import cupy, numpy, scipy.signal
for call in (
    lambda x: scipy.signal.fftconvolve(x[:58], x[:7], "same"),
    lambda x: scipy.signal.welch(x, 8, nperseg=64)[1],
    lambda x: scipy.signal.lfilter(x[:7], 2, x),
):
    x = numpy.sin(numpy.arange(200) ** 2)
    numpy.testing.assert_allclose(call(cupy.asarray(x)).get(), call(x), 0, 1e-12)
""")
    command("run", "program.py", SCIPY_ARRAY_API="1")


@refusals("""
convolve(x, m) | ValueError | dimensionality
decimate(x, 2, 0.5) | TypeError | integer
convolve(m, m.T, "valid") | ValueError | at least as large
fftconvolve(m, k, axes=0) | ValueError | incompatible shapes
convolve2d(m, k, boundary="edge") | ValueError | boundary
lfilter([1], [0, 1], x) | ValueError | must not be zero
lfilter(v, w, x, zi=v) | ValueError | shape for zi
sosfilt(m[:, :6], x) | ValueError | all ones
filtfilt(v, w, v) | ValueError | padlen
upfirdn(v, x, 0) | ValueError | up and down
upfirdn(v, x, mode="odd one") | ValueError | Unknown mode
medfilt(x, 4) | ValueError | odd length
welch(x, nperseg=8, noverlap=8) | ValueError | noverlap
get_window("kaiser", 8) | ValueError | beta
find_peaks(m) | ValueError | 1-D
peak_prominences(x, [200]) | ValueError | not valid
""")
def test_bad_input_is_named(source, error, words):
    check_refusal("signal", source, error, words)
