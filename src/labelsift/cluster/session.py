"""Join a Ray cluster, or run a private one for a while."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from unittest.mock import patch

from labelsift.common.errors import InputError, missing_extra
from labelsift.common.parallel import cores

_NO_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DATA_USAGE_DISABLED": "1"}
_THIS_MACHINE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this binds Ray to loopback
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
_PATIENCE = 10  # seconds. Ray itself would try a wrong address for minutes


@contextmanager
def ray_session(address: str | None, workers: int | None = None) -> Iterator[None]:
    """Without an `address`: the Ray that the program has already, or a local one with `workers`.

    Whatever this starts or changes is undone afterwards.
    """
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _NO_REPORTS))
        try:
            import ray
            import ray.data
        except ImportError as error:
            raise missing_extra("ray", "Running on Ray") from error

        stack.enter_context(redirect_stdout(sys.stderr))  # where Ray tells of a worker's death
        for logger in map(logging.getLogger, ("ray", "ray.data")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        if ray.is_initialized():
            if address is not None:
                raise InputError("This program is connected to Ray already. Give no address.")
        else:
            if threading.current_thread() is threading.main_thread():  # Ray sets its own
                stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
            stack.callback(ray.shutdown)
            if address is None:
                _start(stack, workers or cores())
            else:
                _join(address)

        context = ray.data.DataContext.get_current().copy()
        context.enable_progress_bars = context.print_on_execution_start = False
        context.raise_original_map_exception = True  # or only its text would reach the driver
        # It runs in plain tasks, which Ray repeats when their worker dies.
        context.shuffle_strategy = "sort_shuffle_pull_based"
        stack.enter_context(ray.data.DataContext.current(context))
        yield


def _start(stack: ExitStack, workers: int) -> None:
    import ray

    stack.enter_context(patch.dict(os.environ, _THIS_MACHINE))
    # Ray reads that variable once, on import, and trades a loopback address for an outer one.
    stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
    # Even with no dashboard and no usage statistics, this server asks the clouds' metadata
    # addresses where it runs. Ray has no setting for that, and nothing here needs the server.
    with patch("ray._private.node.Node.start_api_server"):
        ray.init(
            "local",
            num_cpus=workers,
            num_gpus=0,
            resources={"TPU": 0},  # or it would ask a metadata address about any that it finds
            include_dashboard=False,
            configure_logging=False,
            log_to_driver=False,
        )


def _join(address: str) -> None:
    import ray

    host, _, port = address.rpartition(":")
    if address != "auto" and ("://" in address or not host or not port.isdigit()):
        raise InputError(
            f"A Ray address is HOST:PORT or auto, not {address!r}. "
            "Run the audit on a machine of the cluster."
        )
    try:
        if address != "auto":
            socket.create_connection((host.strip("[]"), int(port)), _PATIENCE).close()
        ray.init(address, configure_logging=False, log_to_driver=False)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"No Ray cluster answers at {address}. Check `ray status`, or give no address to run "
            "on this machine."
        ) from error
