"""Builds the binary into the wheel."""

import os
import platform
import shutil
import subprocess
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildBinary(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise SystemExit("Building textsql needs Go 1.26 and a C compiler. A wheel from `make dist` needs neither.")
        self.folder = tempfile.TemporaryDirectory()
        binary = os.path.join(self.folder.name, "textsql")
        flags = f"-s -w -X textsql/internal/version.Version={self.binary_version()}"
        command = ["go", "build", "-buildvcs=false", "-ldflags", flags, "-o", binary, "./cmd/textsql"]
        # Without a compiler Go would turn cgo off, and report missing names in place of the cause.
        subprocess.run(command, cwd=self.root, env={**os.environ, "CGO_ENABLED": "1"}, check=True)
        build_data["shared_scripts"] = {binary: "textsql"}
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + platform_tag()

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()

    def binary_version(self) -> str:
        version = os.environ.get("TEXTSQL_VERSION", "")
        if not version and shutil.which("git"):
            command = ["git", "describe", "--tags", "--always", "--dirty"]
            version = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False).stdout.strip()
        return version or str(self.metadata.version)


def platform_tag() -> str:
    """Names this machine's glibc, so that pip refuses the wheel where the binary could not start."""
    library, version = platform.libc_ver()
    tag = f"manylinux_{version}_{platform.machine()}" if library == "glibc" else sysconfig.get_platform()
    return tag.replace(".", "_").replace("-", "_")
