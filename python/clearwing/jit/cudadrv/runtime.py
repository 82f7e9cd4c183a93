"""`numba.cuda.runtime`, which programs ask for CUDA's version."""

from clearwing.array.cuda.runtime import runtimeGetVersion


class Runtime:
    """The release of CUDA that Clearwing stands in for."""

    def get_version(self) -> tuple[int, int]:
        """Return its major and minor numbers."""
        major, rest = divmod(runtimeGetVersion(), 1000)
        return major, rest // 10

    def is_supported_version(self) -> bool:
        """Return True."""
        return self.get_version() in self.supported_versions

    @property
    def supported_versions(self) -> tuple[tuple[int, int], ...]:
        return (self.get_version(),)


runtime = Runtime()
get_version = runtime.get_version
