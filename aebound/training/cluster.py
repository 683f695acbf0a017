"""Join several processes, usually one on each host, into one run."""

import os
import socket
from functools import partial

import jax
import numpy as np

from aebound.data.stream.hosts import gather
from aebound.errors import InputError
from aebound.training.devices import Devices


def join_hosts(coordinator: str, hosts: int, host: int) -> None:
    """Call this in each of `hosts` processes, before any other use of JAX. It waits for all of them.

    Unlike JAX's own defaults, it asks no scheduler or metadata server about the cluster, and listens only on
    the address that leads to the coordinator. Nothing is authenticated or encrypted.

    Args:
        coordinator: ``ADDRESS:PORT`` of host 0, the same in every process.
        host: This process's number, from 0. Host 0 writes the checkpoints.
    """
    if not 0 <= host < hosts:
        raise InputError(f"--host counts from 0 and must be below --hosts, which is {hosts}, not {host}.")
    name, _, port = coordinator.rpartition(":")
    if not name or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError(f"--coordinator must be ADDRESS:PORT, such as 10.0.0.1:8476, not {coordinator!r}.")
    try:
        family, _, _, _, target = socket.getaddrinfo(name.strip("[]"), port, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, socket.SOCK_DGRAM) as route:
            route.connect(target)  # This only looks up the route, and sends nothing.
            own, first = route.getsockname()[0], route.getpeername()[0]
        if host == 0:
            # JAX would abort the process.
            socket.create_server((first, int(port)), family=family).close()
    except OSError as error:
        raise InputError(
            f"--coordinator {coordinator} must be an address of host 0, with a free port: {error.strerror}."
        ) from error
    address = f"[{first}]:{port}" if family == socket.AF_INET6 else f"{first}:{port}"
    jax.distributed.initialize(
        address, hosts, host, coordinator_bind_address=address, cluster_detection_method="deactivate"
    )
    _bind_cpu_collectives(own)
    _connect_quietly()


def _connect_quietly() -> None:
    """Gloo announces each new group of peers on standard output, which is for results. We use two."""
    results = os.dup(1)
    try:
        os.dup2(2, 1)
        gather({})
        devices = Devices.of()
        total = jax.jit(lambda ones: devices.split(ones).sum())
        total(devices.put(np.ones(jax.device_count(), np.float32))).block_until_ready()
    finally:
        os.dup2(results, 1)
        os.close(results)


def _bind_cpu_collectives(address: str) -> None:
    """Gloo would listen wherever the machine's name points, and JAX has no public setting for that."""
    from jax._src import distributed, xla_bridge
    from jax._src.lib import _jax

    assert distributed.global_state.client is not None
    collectives = _jax.make_gloo_tcp_collectives(distributed.global_state.client, hostname=address)
    factory = partial(xla_bridge.make_cpu_client, collectives)
    xla_bridge.register_backend_factory("cpu", factory, fail_quietly=False)
