"""Running the command with one of its writes going wrong, in the system call itself.

Run as a module, with faults.c preloaded, this forks a command for each line that it is sent.
"""

import ctypes
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import traceback
from contextlib import ExitStack
from enum import IntEnum
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

_PATIENCE_S = 120


class Fault(IntEnum):
    KILL = 0
    #: Every write from that one on.
    DISK_FULL = 1
    #: That write only.
    IO_ERROR = 2


class Outcome(NamedTuple):
    status: int
    stderr: str
    #: None if it was killed.
    writes: int | None


class Saboteur(ExitStack):
    def __init__(self):
        super().__init__()
        self._scratch = Path(self.enter_context(tempfile.TemporaryDirectory()))
        library = self._scratch / "faults.so"
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
        self._server = self.enter_context(
            subprocess.Popen(
                [sys.executable, "-m", __name__, self._scratch],
                cwd=Path(__file__).parents[2],
                env=os.environ | {"LD_PRELOAD": str(library)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        )

    def run(self, warcport, arguments, fault=Fault.KILL, number=-1):
        """Writes count if they are under the folder that holds the archive's."""
        where = str(warcport.folder.parent.resolve())
        order = warcport.env, list(map(str, arguments)), where, fault, number
        print(json.dumps(order), file=self._server.stdin, flush=True)
        status = int(self._server.stdout.readline())
        stderr, writes = ((self._scratch / name).read_text() for name in ("stderr", "writes"))
        return Outcome(status, stderr, int(writes) if writes else None)


def _serve(scratch):
    from warcport_cli.main import main

    for package in ("warcport_index", "warcport_harvest"):  # So that each fork has them loaded.
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            if not any(part in module.name for part in (".learn.", "dask", "elastic", "postgres")):
                import_module(module.name)
    library = ctypes.CDLL(str(scratch / "faults.so"))
    for line in sys.stdin:
        environ, arguments, where, fault, number = json.loads(line)
        (scratch / "writes").write_text("")
        if child := os.fork():
            os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            continue
        signal.alarm(_PATIENCE_S)
        os.chdir(where)
        os.environ.clear()
        os.environ.update(environ)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(os.open(scratch / "stderr", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
        sys.argv, status = ["warcport", *arguments], 1
        library.arm(where.encode(), fault, ctypes.c_long(number))
        try:
            main()
        except SystemExit as ending:
            status = ending.code
        except BaseException:
            traceback.print_exc()
        (scratch / "writes").write_text(str(library.writes_seen()))
        sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
